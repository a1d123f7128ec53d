notebook: ../measure_pile.py
each:
  size: [5000, 10000, 100000]
