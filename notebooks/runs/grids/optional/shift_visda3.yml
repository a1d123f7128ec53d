# The talk's VisDA-3 rows, on this package's ResNet-50 features.
notebook: ../../label_shift.py
profile: paper
parameters:
  seeds: 20
  network: features
  training:
    {strength: 0.01, epochs: 200, warmup: 10, refresh: 10, critic_steps: 5, batch_size: 120,
     learning_rate: 0.0001}
  exceptions: {JAN: {strength: 1}}
  task: VisDA-3
  tasks:
    VisDA-3: {source: train, target: validation, classes: [0, 4, 11], totals: [6000, 6000]}
each:
  setting: [three-1, three-2, three-3, three-4, three-5, three-6, three-7]
datasets:
  visda:
