notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  stage: held-out
  collection: white-1
  recipes:
    unchanged: {}
    no whitening: {directions: 0}
    own step: {select: "made_up:black_classes"}
  variants:
    whole: {shots: 2}
    others: {source: others, methods: [WaSS]}
    uneven: {shots: uneven, methods: [WaSS]}
    shared: {source: shared, methods: [WaSS]}
datasets:
  "made_up:two_collections":
