# The MNIST rows of the talk's first PU table.
notebook: ../pu_mnist.py
parameters: {seeds: 3}
each:
  task: [Original MNIST, Colored MNIST]
datasets:
  mnist:
profiles:
  paper: {parameters: {seeds: 10}}
