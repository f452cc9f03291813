"""Layers that start as Keras starts them, with Glorot-uniform weights and zero biases, and sampling."""

import math
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear

Layer = TypeVar("Layer", nn.Linear, nn.Conv2d, nn.ConvTranspose2d)


def glorot(layer: Layer, other_inputs: int = 0) -> Layer:
    """A layer whose output is added to another's is one part of a wider layer, which has `other_inputs` too."""
    rows, columns, *kernel = layer.weight.shape
    bound = math.sqrt(6 / ((rows + columns + other_inputs) * math.prod(kernel)))
    nn.init.uniform_(layer.weight, -bound, bound)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class Ones(NamedTuple):
    """Says that the first `width` inputs of a layer are constants, all 0 but for ones at these indices."""

    indices: Tensor  # [N, groups]
    width: int

    @classmethod
    def of(cls, latent: Tensor, groups: int) -> "Ones":  # [..., groups × classes], one-hot in each group
        width = latent.shape[-1]
        positions = torch.block_diag(*torch.arange(float(width)).view(groups, 1, -1))
        return cls(linear(latent.flatten(0, -2), positions).long(), width)

    def through(self, layer: Any, inputs: Tensor) -> Tensor:  # [N, inputs]
        """Adding up the chosen columns is twenty times as fast as their product with the zeros too."""
        sparse, dense = layer.weight.split([self.width, layer.in_features - self.width], 1)
        chosen = embedding_bag(self.indices, sparse.T.contiguous(), mode="sum")
        return linear(inputs[:, self.width :], dense, layer.bias).add_(chosen)


class MLP(nn.Sequential):
    def forward(self, inputs: Tensor, ones: Ones | None = None) -> Tensor:
        # With more than two axes a layer's output is a view, and working in place on that costs copies.
        hidden, (first, *others) = inputs.flatten(0, -2), self
        hidden = first(hidden) if ones is None else ones.through(first, hidden)
        for layer in others:
            hidden = layer(hidden)
        return hidden.unflatten(0, inputs.shape[:-1])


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
