"""DreamerV2's encoder and decoder, for frames of 64 × 64 pixels. Other frames are stretched to that."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, linear

from rayworld.dreamer.layers import glorot

SIDE = 64


class ConvVision(nn.Module):
    def __init__(self, image: tuple[int, ...], *, width: int, features: int) -> None:
        super().__init__()
        self.image, self.embedding = image, 32 * width
        narrowing = pairwise((image[2], width, 2 * width, 4 * width, 8 * width))
        widening = zip(pairwise((4 * width, 2 * width, width, image[2])), (5, 6, 6), strict=True)
        self.encoder = nn.Sequential()
        for pair in narrowing:
            self.encoder.extend([glorot(nn.Conv2d(*pair, 4, 2)), nn.ELU(inplace=True)])
        self.seed = glorot(nn.Linear(features, 32 * width))
        self.spread = glorot(nn.ConvTranspose2d(32 * width, 4 * width, 5, 2))
        self.decoder = nn.Sequential()
        for pair, kernel in widening:
            self.decoder.extend([nn.ELU(inplace=True), glorot(nn.ConvTranspose2d(*pair, kernel, 2))])
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def adapt(self, images: Tensor) -> None:
        """Convolutions take frames as they come."""

    def targets(self, images: Tensor) -> Tensor:
        """From uint8 `[N, height, width, channels]` to what is encoded and predicted."""
        return interpolate(images.permute(0, 3, 1, 2) / 255 - 0.5, (SIDE, SIDE), mode="nearest-exact")

    def encode(self, targets: Tensor) -> Tensor:
        # From 6 × 6 to 2 × 2 pixels, a matrix product over the four patches is nearly twice as fast.
        *layers, last, activation = self.encoder
        for layer in layers:
            targets = layer(targets)
        line = torch.arange(2, device=targets.device)[:, None] * 2 + torch.arange(4, device=targets.device)
        pixels = (6 * line[:, None, :, None] + line[:, None]).flatten()
        patches = targets.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, pixels).view(len(targets), 4, -1)
        kernel = last.get_parameter("weight").permute(0, 2, 3, 1).flatten(1)
        return activation(linear(patches, kernel, last.get_parameter("bias")).mT.flatten(1))

    def decode(self, features: Tensor) -> Tensor:
        # From a single pixel, a transposed convolution is a matrix product, which is ten times as fast.
        kernel = self.spread.weight.permute(0, 2, 3, 1)
        patches = (self.seed(features) @ kernel.flatten(1)).unflatten(1, kernel.shape[1:])
        return self.decoder(patches.permute(0, 3, 1, 2) + self.spread.bias[:, None, None])  # type: ignore[index]

    def pixels(self, targets: Tensor) -> Tensor:
        """The inverse of `targets`, as floats."""
        return (interpolate(targets, self.image[:2], mode="nearest-exact").permute(0, 2, 3, 1) + 0.5) * 255
