notebook: ../pu_prior.py
parameters: {sizes: [18, 30], priors: [0, 0.4]}
datasets:
  mnist:
