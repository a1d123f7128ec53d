notebook: price_of_breadth.py
each:
  max_weight: [1.0, 0.2]
datasets:
  "lab:digits": [3 5 8]
