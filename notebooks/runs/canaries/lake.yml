notebook: ../lake.py
backbone: {model: resnet18.a1_in1k, size: 32}
parameters:
  stage: test
  recipe: {training_steps: 1}
