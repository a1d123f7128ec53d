# One of two backbones on 300 images of four development collections.
notebook: ../whole_pile.py
backbone: {model: resnet50.a1_in1k, size: 224, layers: true}
parameters:
  rounds: [20, 35, 50, 75, 100]
  new_at: [50, 100]
  variants:
    natural: {methods: [ours]}
datasets:
  "notebooks.lab.piles:small_grocery":
  "notebooks.lab.piles:small_plankton":
  "notebooks.lab.piles:small_caltech101":
  "notebooks.lab.piles:small_gtsrb":
