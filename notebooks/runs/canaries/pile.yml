notebook: ../pile.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  stage: held-out
  collection: white-1
  variants:
    few: {labels: 12, methods: [ours, random labels, logistic on random]}
    all: {labels: 100, junk: 0.2, methods: [no source, no pile]}
datasets:
  "made_up:two_collections":
