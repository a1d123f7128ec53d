# The held-out tasks with ResNet-50, on at most 20 images of each class on each side.
notebook: ../archive.py
backbone: {model: resnet50.a1_in1k, size: 128, layers: true}
parameters:
  stage: held-out
  variants:
    1 shot: {shots: 1, seeds: 2, methods: [probe, layers only, every class, WaSS]}
    5 shots: {shots: 5, seeds: 1, methods: [probe, layers only, every class, WaSS]}
datasets:
  mixed: {per_class: 20}
