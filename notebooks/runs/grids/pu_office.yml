# The Office-Caltech rows of both PU tables, with ResNet-50 features in place of DeCAF6.
notebook: ../pu_office.py
parameters: {seeds: 10}
each:
  spaces: [surf surf, deep deep, surf deep, deep surf]
datasets:
  office-caltech:
