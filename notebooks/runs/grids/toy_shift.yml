# Marginal alignment against MARS, as one class takes over the target.
notebook: ../toy_shift.py
parameters:
  seeds: 5
  adapters: [Source, DANN, WD_beta0, WD_beta1, IW-WD, MARSg, MARSc, WaSS-WD]
  training: {strength: 0.4, epochs: 40, critic_steps: 3, learning_rate: 0.003}
each:
  first_share: [0.34, 0.53, 0.66, 0.78, 0.91]
profiles:
  paper:
    parameters:
      seeds: 20
      total: 3000
      network: toy
      training: {epochs: 500, warmup: 100, critic_steps: 10, optimiser: sgd, learning_rate: 0.01}
    each:
      first_share: [0.34, 0.40, 0.46, 0.53, 0.59, 0.66, 0.72, 0.78, 0.85, 0.91]
      difficulty: [easy, harder, hardest]
