notebook: ../split.py
parameters:
  protocol: {seeds: 1, shots: 10, source_budget: 100, width: 32, pretrain_epochs: 2}
  variants:
    standard: {other_last_layers: true, finetune_epochs: 5}
    slow: {methods: [WaSS], learning_rate: 1e-8, finetune_epochs: 20}
    fast: {methods: [WaSS, auto], learning_rate: 1e-2, finetune_epochs: 20, batch_size: 16, patience: 9}
    capped: {methods: [WaSS], selector_options: {WaSS: {max_weight: 0.2}}, finetune_epochs: 1}
    one shot: {methods: [WaSS], selection_shots: 1, unit_length: selection, finetune_epochs: 1}
    unit: {methods: [WaSS], solver: sinkhorn, unit_length: everywhere, finetune_epochs: 1}
    narrow: {methods: [auto], recipe: {chosen_classes: 2, large_source: 0}}
datasets:
  "made_up:fashion": [Trouser, Ankle boot, Bag]
