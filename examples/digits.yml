notebook: ../notebooks/runs/split.py
parameters:
  protocol:
    seeds: 2
    shots: 20
    source_budget: 300
    methods: [WaSS, "lab:three_nearest_means", target-only]
datasets:
  "lab:digits": [3 5 8]
