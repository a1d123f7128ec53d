# Is the head sound whatever the task's shape? A fit with a source is slow, so it gets fewer shapes.
notebook: ../shapes.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  source_dataset: "notebooks.lab.archive:six_collections"
  variants:
    64 columns: {columns: 64, seeds: 3}
    last layer: {pile: true, seeds: 3}
    three layers: {columns: layers}
    last layer and source: {source: true, every: 2}
    three layers and source: {columns: layers, source: true, every: 4}
datasets:
  "notebooks.lab.piles:pacs":
    parameters:
      shapes: [1x300 4x1, 2x1, 1x300 1x1, 2x300, 6x100, 5x300, 6x3, 2x300 3x2, 6x10, 4x300 1x1,
               1x100 1x30 1x10 1x3 1x1]
  "notebooks.lab.piles:plankton":
    parameters:
      shapes: [1x150 9x1, 2x5, 10x1, 3x100, 2x100 4x30 6x10 8x3 10x1, 10x30, 20x5, 5x50 5x2]
  "notebooks.lab.piles:caltech101":
    parameters:
      least_tested: 5
      shapes: [2x200 3x50 15x15 30x5 49x1, 2x100, 1x200 1x2, 100x1, 2x200 18x1, 50x10, 5x20 5x1]
  "notebooks.lab.archive:six_collections":
    parameters:
      collection: cifar100
      shapes: [10x1, 2x40, 10x40, 1x40 1x1, 5x40 5x1, 9x40 1x1, 100x1, 1x40 29x1, 30x10, 100x10,
               10x40 20x10 30x3 39x1]
