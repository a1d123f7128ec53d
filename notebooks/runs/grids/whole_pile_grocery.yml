# Grocery Store's training photos with the package's default backbone.
notebook: ../whole_pile.py
backbone: {model: convnext_tiny.fb_in22k, size: 128, layers: true}
parameters:
  variants:
    natural: {methods: [ours, ten lines], labels: 400}
datasets:
  "notebooks.lab.piles:grocery":
