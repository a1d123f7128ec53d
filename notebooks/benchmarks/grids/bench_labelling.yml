# How long does `wass label` keep you waiting, with 100,000 files?
notebook: ../measure_labelling.py
each:
  part: [cold, ready]
