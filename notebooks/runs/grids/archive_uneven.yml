# The held-out tasks with 1 to 10 shots of a class. A seed's first image of each class is its draw
# of one shot in archive.yml.
notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: held-out
  variants:
    uneven:
      shots: uneven
      seeds: 3
      methods: [logistic, means + LDA, probe, layers only, WaSS]
datasets:
  "notebooks.lab.archive:six_collections":
