notebook: ../../runs/split.py
parameters:
  protocol:
    methods: ["my_selectors:nearest_classes", WaSS, ALL, target-only]
    selector_options:
      "my_selectors:nearest_classes": {count: 2}
    seeds: 4
    shots: 30
    source_budget: 300
  variants:
    standard: {}
    faster: {learning_rate: 0.001}
datasets:
  fashion-sample: [0 1 2]
