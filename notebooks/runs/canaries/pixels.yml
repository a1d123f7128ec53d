notebook: ../pixels.py
backbone: {size: 32}
parameters: {seeds: 1, methods: [ALL, WaSS-12, untrained], source_budget: 300, epochs: 5}
datasets:
  fashion-sample: {splits: [T-shirt Pullover Sneaker], per_class: 70}
