# VisDA-3's seven settings on PACS: dogs, elephants and giraffes, from sketches to photographs.
notebook: ../label_shift.py
parameters:
  seeds: 3
  network: features
  training:
    {strength: 0.01, epochs: 30, warmup: 5, refresh: 10, critic_steps: 2, batch_size: 55,
     learning_rate: 0.001}
  exceptions: {JAN: {strength: 1}}
  task: PACS-3
  tasks:
    PACS-3: {source: sketch, target: photo, classes: [0, 1, 2], totals: [300, 225]}
each:
  setting: [three-1, three-2, three-3, three-4, three-5, three-6, three-7]
datasets:
  pacs:
profiles:
  paper:
    parameters:
      seeds: 20
      training:
        {epochs: 200, warmup: 10, critic_steps: 5, batch_size: 120, learning_rate: 0.0001}
