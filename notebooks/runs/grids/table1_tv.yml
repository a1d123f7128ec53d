# Table 1 again, with torchvision's first weights, which the paper probably used.
notebook: ../split.py
backbone: {model: resnet50.tv_in1k}
parameters:
  protocol:
    schedule: converged
    seeds: 10
    methods: [ALL, RND, MN, PADA, OSS, WaSS, target-only]
datasets:
  fashion-mnist: [0 1 2, 3 4 5, 6 7 8, 9 0 1]
  cifar10: [0 1 2, 3 4 5, 6 7 8, 9 0 1]
  pacs:
    splits: [0 1 2, 3 4 5, 1 2 6, 0 3 5]
    parameters: {protocol: {rotate_domain: true}}
  cifar100: [72 4 95, 73 32 67, 92 70 82, 16 61 9]
profiles:
  paper: {parameters: {protocol: {folds: 5}}}
