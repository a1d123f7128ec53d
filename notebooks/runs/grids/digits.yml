# The talk's digits table. The `paper` profile takes over an hour of two cores for each training.
notebook: ../label_shift.py
parameters:
  seeds: 3
  network: small digits
  training:
    {strength: 0.01, epochs: 16, warmup: 5, refresh: 4, critic_steps: 2, batch_size: 100,
     learning_rate: 0.002}
  exceptions: {JAN: {strength: 1}}
  tasks:
    MNIST-USPS: {source: mnist, target: usps, totals: [2000, 2000]}
    USPS-MNIST: {source: usps, target: mnist, totals: [2000, 2000]}
    MNIST-MNISTM: {source: mnist, target: mnist-m, totals: [2000, 2000]}
each:
  task: [MNIST-USPS, USPS-MNIST, MNIST-MNISTM]
  setting: [balanced, mid, high]
datasets:
  digits:
profiles:
  paper:
    parameters:
      seeds: 20
      network: digits
      training:
        {epochs: 100, warmup: 10, refresh: 5, critic_steps: 5, batch_size: 200,
         learning_rate: 0.0001}
      tasks:
        MNIST-USPS: {totals: [10000, 2609]}
        USPS-MNIST:
          totals: [5700, 20000]
          exceptions: {Source: {learning_rate: 0.001}, DANN: {learning_rate: 0.001}}
        MNIST-MNISTM: {totals: [10000, 10000]}
