# The collections on which the method's numbers were chosen, and odd piles cut from them.
notebook: ../whole_pile.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  variants:
    natural: &natural {methods: [ours, labels alone, ten lines]}
datasets:
  "notebooks.lab.piles:grocery":
    parameters:
      variants:
        coarse: {<<: *natural, shape: coarse, labels: 200}
        junk: &junk {<<: *natural, shape: junk, labels: 150}
        half: &half {methods: [ours], shape: half, labels: 100}
        related: &related {<<: *half, source: related}
        unrelated: &unrelated {<<: *half, source: unrelated}
  "notebooks.lab.piles:plankton":
    parameters:
      variants:
        dominant: &dominant {<<: *natural, shape: dominant, labels: 50}
        junk: *junk
        half: *half
        related: *related
        unrelated: *unrelated
  "notebooks.lab.piles:caltech101":
    parameters:
      variants: {dominant: *dominant, half: *half, related: *related, unrelated: *unrelated}
  "notebooks.lab.piles:gtsrb":
    parameters:
      variants: {dominant: *dominant, half: *half, related: *related, unrelated: *unrelated}
  "notebooks.lab.piles:pacs":
    parameters:
      variants: {dominant: *dominant}
