notebook: ../../runs/split.py
parameters:
  protocol:
    methods: ["my_selectors:nearest_classes", WaSS, ALL, target-only]
    seeds: 2
    shots: 20
    source_budget: 300
datasets:
  "my_data:digits":
    - [three, five, eight]
    - [four, seven, nine]
    - [one, two, eight]
