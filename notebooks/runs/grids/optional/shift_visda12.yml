# The talk's VisDA-12 rows, on this package's ResNet-50 features.
notebook: ../../label_shift.py
profile: paper
parameters:
  seeds: 20
  network: features
  training:
    {strength: 0.01, epochs: 200, warmup: 10, refresh: 10, critic_steps: 5, batch_size: 240,
     learning_rate: 0.0001}
  exceptions: {JAN: {strength: 1}}
  task: VisDA-12
  tasks:
    VisDA-12: {source: train, target: validation, totals: [24000, 24000]}
each:
  setting: [twelve-1, twelve-2, twelve-3]
datasets:
  visda:
