notebook: ../pu_starts.py
parameters: {sizes: [8, 20], prior: 0.2}
datasets:
  office-caltech-decaf:
