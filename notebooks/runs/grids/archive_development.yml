# The tasks for trying changes to the recipe. Their archive has no traffic signs.
notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: development
  variants:
    1 shot: {shots: 1, seeds: 2, methods: [probe, layers only, every class, WaSS]}
    5 shots: {shots: 5, seeds: 1, methods: [probe, layers only, every class, WaSS]}
datasets:
  mixed:
