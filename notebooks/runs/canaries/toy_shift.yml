notebook: ../toy_shift.py
parameters:
  first_share: 0.78
  total: 300
  adapters: [Source, MARSc]
  training: {epochs: 12, warmup: 8, critic_steps: 1, learning_rate: 1e-2}
