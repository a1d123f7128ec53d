"""The paper's network."""

import torch
from torch import nn


class Network(nn.Module):
    """Three fully connected layers: `body` is the paper's f_θ, and `head` its last layer g."""

    def __init__(
        self, inputs: int, widths: tuple[int, int], classes: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        first, second = linear(inputs, widths[0], generator), linear(*widths, generator)
        self.body = nn.Sequential(first, nn.ReLU(), second, nn.ReLU())
        self.head = linear(widths[1], classes, generator)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(features))


def linear(inputs: int, outputs: int, generator: torch.Generator) -> nn.Linear:
    """A layer that starts as torch's do, but from `generator`, which no other thread shares."""
    layer = nn.utils.skip_init(nn.Linear, inputs, int(outputs), dtype=torch.float32)
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(inputs**-0.5), inputs**-0.5, generator=generator)
    return layer
