# The held-out test of our recipe. Do not tune on it: archive_development.yml is for that.
notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: held-out
  variants:
    1 shot: {shots: 1, seeds: 3}
    5 shots: {shots: 5, seeds: 1}
    20 shots: {shots: 20, methods: [logistic, means + LDA, probe, layers only, every class, WaSS]}
    others 1: {source: others, shots: 1, seeds: 1, methods: [WaSS]}
    others 5: {source: others, shots: 5, seeds: 1, methods: [WaSS]}
    unlike 1: {source: unlike, shots: 1, seeds: 1, methods: [WaSS]}
    unlike 5: {source: unlike, shots: 5, seeds: 1, methods: [WaSS]}
    30 classes: {classes: 30, seeds: 1, methods: [WaSS, every class]}
    60 classes: {classes: 60, seeds: 1, methods: [WaSS, every class]}
    120 classes: {classes: 120, seeds: 1, methods: [WaSS, every class]}
    240 classes: {classes: 240, seeds: 1, methods: [WaSS, every class]}
each:
  collection: [caltech101, cifar100, grocery, gtsrb, omniglot, plankton]
datasets:
  "notebooks.lab.archive:six_collections":
