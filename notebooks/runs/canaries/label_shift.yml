notebook: ../label_shift.py
parameters:
  adapters: [Source, MARSc, JAN]
  training: {epochs: 10, warmup: 8, critic_steps: 1, batch_size: 25, learning_rate: 5e-3, strength: 0.01}
  exceptions: {JAN: {epochs: 2, warmup: 0}}
  tasks:
    MNIST-USPS: {source: mnist, target: usps, totals: [200, 100]}
datasets:
  digits:
