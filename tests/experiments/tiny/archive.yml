notebook: ../../../notebooks/runs/archive.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  stage: held-out
  collection: white-1
  variants:
    whole: {shots: 2}
    others: {source: others, methods: [WaSS]}
datasets:
  "made_up:two_collections":
