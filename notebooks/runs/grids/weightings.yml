# Does a smaller distance go with a higher accuracy?
notebook: ../weightings.py
parameters: {weightings: 40}
datasets:
  fashion-mnist: [0 1 2]
  cifar10: [0 1 2]
