notebook: ../measure.py
parameters: {part: imagenet}
datasets:
  cifar100: [72 4 95]
