notebook: ../digit_trial.py
parameters:
  adapters: [Source, DANN, MARSc]
  totals: {MNIST-USPS: [200, 100]}
  warmup_steps: 90
  steps: 6
  refresh: 3
  batch_size: 20
  critic_steps: 2
  bfloat16: false
datasets:
  digits:
