notebook: ../../../notebooks/runs/unseen_classes.py
datasets:
  office-caltech-decaf:
