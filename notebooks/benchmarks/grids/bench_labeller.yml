# How many labels does `wass label` need, and do its intervals hold?
notebook: ../measure_labelling.py
each:
  part: [effort, coverage]
