notebook: ../tuned.py
backbone: {model: resnet18.a1_in1k, size: 32, layers: true}
parameters:
  stage: held-out
  collections: [white]
  budgets: [2]
  recipe: {chosen_classes: 16, large_source: 0, proxy_classes: 4, most_strangeness: 1}
  shots: [2]
datasets:
  "made_up:two_collections":
