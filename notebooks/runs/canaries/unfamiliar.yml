# In most other tasks two classes nearly tie for a place in the rehearsal, and rounding decides.
notebook: ../unfamiliar.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters: {stage: held-out, collection: white-2, shots: [3]}
datasets:
  "made_up:two_collections":
