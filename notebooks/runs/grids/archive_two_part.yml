# Does transport beat class means when a task has two unlike parts?
notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: two-part
  variants:
    1 shot: {seeds: 3, methods: [probe, layers only, every class, nearest means, one mean, WaSS]}
datasets:
  mixed:
