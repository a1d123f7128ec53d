notebook: ../pu_office.py
parameters: {sizes: [8, 20], prior: 0.2, deep_name: Decaf, spaces: surf deep}
datasets:
  office-caltech-decaf:
