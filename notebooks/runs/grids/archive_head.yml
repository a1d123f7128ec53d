# The default alone, on the first draws of archive.yml and archive_uneven.yml, whose committed rows
# were made with a ridge head. These tasks are held out: do not tune on them.
notebook: ../archive.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  stage: held-out
  recipes: {default: {}}  # as the method WaSS, but without wass.assess
  variants:
    1 shot: {shots: 1, methods: [default]}
    5 shots: {shots: 5, methods: [default]}
    uneven: {shots: uneven, methods: [default]}
datasets:
  "notebooks.lab.archive:six_collections":
