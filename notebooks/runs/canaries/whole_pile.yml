notebook: ../whole_pile.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  rounds: [15, 30]
  new_at: [30]
  variants:
    natural: {}
    related: {methods: [ours], shape: half, source: related}
    dominant: {methods: [ours], shape: dominant}
datasets:
  "made_up:a_pile":
