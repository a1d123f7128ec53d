notebook: weight_cap.py
parameters:
  seeds: 4
each:
  learning_rate: [0.0001, 0.001]
datasets:
  "my_data:digits":
    - [three, five, eight]
