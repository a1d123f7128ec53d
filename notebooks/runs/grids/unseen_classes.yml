# Partial transport for open-set adaptation.
notebook: ../unseen_classes.py
parameters: {seeds: 10}
datasets:
  office-caltech:
