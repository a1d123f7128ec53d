notebook: ../measure.py
parameters: {part: networks}
datasets:
  cifar10: [0 1 2]
