"""Layers that start as Keras starts them, with Glorot-uniform weights and zero biases, and sampling."""

import math
from itertools import pairwise
from typing import TypeVar

import torch
from torch import Tensor, nn

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d, nn.ConvTranspose2d)


def glorot(layer: Layer, other_inputs: int = 0) -> Layer:
    """A layer whose output is added to another's is one part of a wider layer, which has `other_inputs` too."""
    rows, columns, *kernel = layer.weight.shape
    bound = math.sqrt(6 / ((rows + columns + other_inputs) * math.prod(kernel)))
    nn.init.uniform_(layer.weight, -bound, bound)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class MLP(nn.Sequential):
    def forward(self, inputs: Tensor) -> Tensor:
        # With more than two axes a layer's output is a view, and working in place on that costs copies.
        return super().forward(inputs.flatten(0, -2)).unflatten(0, inputs.shape[:-1])


def mlp(*sizes: int) -> MLP:
    """ELU follows every layer but the last."""
    layers = [part for pair in pairwise(sizes) for part in (glorot(nn.Linear(*pair)), nn.ELU(inplace=True))]
    return MLP(*layers[:-1])


def draw(probabilities: Tensor, uniform: Tensor) -> Tensor:
    """Indices `[...]` from probabilities `[..., K]` and uniform numbers `[...]`."""
    return (probabilities.detach()[..., :-1].cumsum(-1) <= uniform[..., None]).sum(-1)


def one_hot(indices: Tensor, classes: int) -> Tensor:
    """All zeros for -1, the action of a first row."""
    return (indices[..., None] == torch.arange(classes, device=indices.device)).float()
