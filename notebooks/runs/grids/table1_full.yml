# Table 1 at the size of the `paper` profile, with the weights that the paper probably used.
notebook: ../split.py
backbone: {model: resnet50.tv_in1k, fast: true}
parameters:
  protocol:
    schedule: converged
    seeds: 10
    folds: 5
    methods: [ALL, RND, MN, PADA, OSS, WaSS, target-only]
datasets:
  fashion-mnist: {splits: [0 1 2, 3 4 5, 6 7 8, 9 0 1], per_class: null}
  cifar10: {splits: [0 1 2, 3 4 5, 6 7 8, 9 0 1], per_class: null}
