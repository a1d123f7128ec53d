notebook: ../schedule.py
parameters:
  {methods: [ALL, WaSS], pretrain_rates: [1e-3], finetune_rates: [1e-8, 1e-3], pretrain_epochs: 1}
datasets:
  "made_up:fashion": [Trouser, Ankle boot, Bag]
