# `make gpu` runs this. Its images come with the package.
notebook: ../../measure.py
backbone: {model: resnet18.a1_in1k, size: 128}
parameters: {part: gpu, sizes: [2800, 42000, 210000]}
datasets:
  fashion-sample: [0 1 2]
profiles:
  demo:
    parameters: {sizes: [140]}
    backbone: {model: resnet18.a1_in1k, size: 32}
    datasets:
      fashion-sample: {splits: [0 1 2], per_class: 12}
