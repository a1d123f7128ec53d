# The recipe, unchanged, on sentence embeddings, which have one layer.
notebook: ../archive.py
parameters:
  stage: held-out
  variants:
    1 shot: {shots: 1, seeds: 5, methods: [probe, every class, nearest means, WaSS]}
    5 shots: {shots: 5, seeds: 3, methods: [probe, every class, nearest means, WaSS]}
datasets:
  "notebooks.lab.intents:embedded":
