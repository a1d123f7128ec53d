# Does selection help when the features must be learned from pixels?
notebook: ../pixels.py
backbone: {model: resnet50.tv_in1k, fast: true}  # only the selectors use it
datasets:
  cifar100: {random: 12, seed: 2026}
profiles:
  paper: {parameters: {seeds: 5, source_budget: 5000, epochs: 30}}
