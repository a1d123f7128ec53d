notebook: ../sampled.py
backbone: {model: resnet18.a1_in1k, size: 32}
parameters:
  pictures: "made_up:two_collections"
  stage: held-out
  rounds: [1]
  collections: [white]
  draws: [[2, 0]]
