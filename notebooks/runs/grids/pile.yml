# The held-out test on small piles. Do not tune on it: use stage: development for that.
notebook: ../pile.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: held-out
  variants:
    20 labels: {labels: 20, seeds: 2, methods: [ours, logistic on random]}
datasets:
  "notebooks.lab.archive:six_collections":
