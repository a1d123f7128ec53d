# Figure 8.
notebook: ../projection.py
datasets:
  fashion-mnist: [0 1 2]
  cifar10: [0 1 2]
