notebook: ../counts.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters: {stage: held-out, collection: white-1, labels: 8, check_sizes: [5, 500], checks: 20}
datasets:
  "made_up:two_collections":
