# Does a smaller distance go with a higher accuracy?
notebook: ../weightings.py
backbone: {model: resnet50.tv_in1k}
parameters: {weightings: 10, seeds: 10}
datasets:
  fashion-mnist: [0 1 2]
  cifar10: [0 1 2]
