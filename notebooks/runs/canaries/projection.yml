notebook: ../projection.py
datasets:
  "made_up:fashion": ["Sandal, Ankle boot"]
