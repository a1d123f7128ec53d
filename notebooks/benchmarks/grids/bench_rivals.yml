notebook: ../measure.py
parameters: {part: rivals}
datasets:
  cifar10: [0 1 2]
