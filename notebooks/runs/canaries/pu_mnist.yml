notebook: ../pu_mnist.py
parameters: {sizes: [15, 40], prior: 0.25}
datasets:
  mnist:
