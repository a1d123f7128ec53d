notebook: ../shapes.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  source_dataset: "made_up:two_collections"
  collection: white
  least_tested: 3
  shapes: [2x4 8x1, 40x2]
  variants:
    narrow: {columns: 64, seeds: 2}
    whole: {columns: layers, source: true, pile: true, every: 2}
datasets:
  "made_up:two_collections":
