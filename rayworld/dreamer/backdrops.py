"""A cheap encoder and decoder: dense layers over what differs between a frame and the nearest known backdrop.

Sprites are a hundredth of a frame. With the scenery taken away, they are all that a small model has to learn.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

from rayworld.dreamer.layers import mlp, one_hot

SLOTS = 32
ENERGY = 32.0
"""The squared length that a usual frame's sprites are scaled to. It weighs the image loss alike in every game."""
_FAR = 8.0  # Times the usual difference: a frame this unlike its backdrop needs another, and is scaled down.
_WITNESSES = 8  # Frames whose median makes a new backdrop.
_LABEL = math.sqrt(ENERGY / 2)


class DenseVision(nn.Module):
    backdrops: Tensor
    known: Tensor
    usual: Tensor

    def __init__(self, image: tuple[int, ...], *, width: int, features: int) -> None:
        super().__init__()
        self.image, self.embedding, size = image, width, math.prod(image)
        self.register_buffer("backdrops", torch.zeros(SLOTS, size))
        self.register_buffer("known", torch.zeros(SLOTS, dtype=torch.bool))
        self.register_buffer("usual", torch.ones(()))  # Summed absolute difference that sprites make.
        self.encoder, self.decoder = mlp(size + SLOTS, width), mlp(features, width, size + SLOTS)

    def adapt(self, images: Tensor) -> None:
        """Add the backdrops that windows `[T, B, height, width, channels]` lack. The first call also sets the scale."""
        windows = images.flatten(2).float()
        frames = windows.flatten(0, 1)
        if not self.known.any():
            changes = (windows[-1] - windows[0]).abs().sum(-1)
            self.usual.copy_(changes[changes > 0].median().nan_to_num(255) / 2)
            self.backdrops[0], self.known[0] = frames.median(0).values, True
        strangers = frames[self._nearest(frames)[1].abs().sum(-1) > _FAR * self.usual]
        while len(strangers) >= _WITNESSES and (slot := int(self.known.sum())) < SLOTS:
            is_alike = (strangers - strangers[0]).abs().sum(-1) <= _FAR * self.usual
            if is_alike.sum() >= _WITNESSES:
                self.backdrops[slot], self.known[slot] = strangers[is_alike].median(0).values, True
            strangers = strangers[~is_alike]

    def _nearest(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        distances = self.backdrops.square().sum(-1) - 2 * frames @ self.backdrops.T
        slots = distances.masked_fill(~self.known, torch.inf).argmin(-1)
        return slots, frames - self.backdrops.index_select(0, slots)

    def targets(self, images: Tensor) -> Tensor:
        """From uint8 `[N, height, width, channels]` to the differences, followed by the backdrop's slot, one-hot."""
        slots, differences = self._nearest(images.flatten(1).float())
        sizes = differences.abs()
        gain = ENERGY / torch.maximum(self.usual, sizes.sum(-1, keepdim=True) / _FAR)
        # The root keeps a dim sprite from being drowned by a bright one.
        return torch.cat([sizes.mul_(gain).sqrt_().copysign_(differences), _LABEL * one_hot(slots, SLOTS)], -1)

    def encode(self, targets: Tensor) -> Tensor:
        return elu(self.encoder(targets))

    def decode(self, features: Tensor) -> Tensor:
        return self.decoder(features)

    def pixels(self, targets: Tensor) -> Tensor:
        """The inverse of `targets`, as floats."""
        roots, labels = targets[:, :-SLOTS], targets[:, -SLOTS:].masked_fill(~self.known, -torch.inf)
        return (self.backdrops[labels.argmax(-1)] + roots * roots.abs() * self.usual / ENERGY).unflatten(1, self.image)
