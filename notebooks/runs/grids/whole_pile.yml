# The held-out collections. Do not tune on them: whole_pile_development.yml is for that.
notebook: ../whole_pile.py
backbone: {model: resnet18.a1_in1k, size: 128, layers: true}
parameters:
  variants:
    natural: {}
datasets:
  "notebooks.lab.piles:cifar100_long_tailed":
  "notebooks.lab.piles:fashion_mnist":
  "notebooks.lab.piles:office31":
  "notebooks.lab.piles:omniglot":
