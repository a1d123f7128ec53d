notebook: ../measure.py
parameters: {part: growth}
datasets:
  cifar100: [72 4 95]
