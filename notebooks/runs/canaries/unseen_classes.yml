notebook: ../unseen_classes.py
datasets:
  office-caltech-decaf:
