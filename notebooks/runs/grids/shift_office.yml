# The digits' three settings on ResNet-50 features of Office-Caltech, from Amazon to Caltech.
notebook: ../label_shift.py
parameters:
  seeds: 3
  network: features
  training:
    {strength: 0.01, epochs: 30, warmup: 5, refresh: 10, critic_steps: 2, batch_size: 120,
     learning_rate: 0.001}
  exceptions: {JAN: {strength: 1}}
  task: Amazon-Caltech
  tasks:
    Amazon-Caltech: {source: amazon, target: caltech10, totals: [600, 380]}
each:
  setting: [balanced, mid, high]
datasets:
  office-caltech:
profiles:
  paper:
    parameters:
      seeds: 20
      training: {epochs: 200, warmup: 10, critic_steps: 5, learning_rate: 0.0001}
