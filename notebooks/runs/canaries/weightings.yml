notebook: ../weightings.py
parameters: {weightings: 2}
datasets:
  "made_up:fashion": [0 1 2]
