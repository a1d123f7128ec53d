# The DeCAF6 rows of both PU tables.
notebook: ../../pu_office.py
parameters: {seeds: 10, deep_name: Decaf}
each:
  spaces: [deep deep, surf deep, deep surf]
datasets:
  office-caltech-decaf:
