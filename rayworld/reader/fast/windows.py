"""The convolution over a manual's words.

A word's share of each window is the same wherever it stands, so it comes from a table, with no product.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from rayworld.base.kernel import kernel
from rayworld.reader.text import PADDING

WINDOW = 5
_REACH = WINDOW // 2
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def read_windows(table: Tensor, probe: Tensor, manual: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """Every word's features times `probe` [C], as [B, L]; and the features at `places` [B, M], as [B, M, C].

    `table` [words, WINDOW, C] is what a word adds from each place in a window. Padding has no features.
    """
    inputs = (table.contiguous(), probe, F.pad(manual, (_REACH, _REACH), value=PADDING), places.contiguous())
    return _Fused.apply(*inputs) if table.is_cpu else in_torch(*inputs)


def in_torch(table: Tensor, probe: Tensor, padded: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    windows = padded.unfold(1, WINDOW, 1)
    shares = F.embedding(windows * WINDOW + torch.arange(WINDOW, device=padded.device), table.flatten(0, 1))
    features = shares.sum(2).relu() * (windows[..., _REACH, None] != PADDING)
    return features @ probe, features.take_along_dim(places[..., None], 1)


class _Fused(torch.autograd.Function):
    """`in_torch`, passing over the padding."""

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        context.inputs = [each.detach().numpy() for each in inputs]
        probed, picked, context.features = _forward(*context.inputs)
        return torch.from_numpy(probed), torch.from_numpy(picked)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        arrays = (*(each.contiguous().numpy() for each in gradients), context.features, *context.inputs)
        return *map(torch.from_numpy, _backward(*arrays)), None, None


@kernel
def _forward(table: Floats, probe: Floats, padded: Indices, places: Indices) -> tuple[Floats, Floats, Floats]:
    count, length, width = len(padded), padded.shape[1] - 2 * _REACH, len(probe)
    probed, features = np.zeros((count, length), np.float32), np.zeros((count, length, width), np.float32)
    picked = np.empty((count, places.shape[1], width), np.float32)
    for row in range(count):
        for place in range(length):
            if padded[row, place + _REACH] != PADDING:
                for offset in range(WINDOW):
                    word = np.uint64(padded[row, place + offset])
                    for channel in range(width):
                        features[row, place, channel] += table[word, offset, channel]
                total = np.float32(0)
                for channel in range(width):
                    features[row, place, channel] = max(features[row, place, channel], np.float32(0))
                    total += features[row, place, channel] * probe[channel]
                probed[row, place] = total
        for index in range(places.shape[1]):
            at = np.uint64(places[row, index])
            for channel in range(width):
                picked[row, index, channel] = features[row, at, channel]
    return probed, picked, features


@kernel
def _backward(
    of_probed: Floats,
    of_picked: Floats,
    features: Floats,
    table: Floats,
    probe: Floats,
    padded: Indices,
    places: Indices,
) -> tuple[Floats, Floats]:
    count, length, width = features.shape
    of_table, of_probe = np.zeros(table.shape, np.float32), np.zeros(width, np.float32)
    for row in range(count):
        passed = np.zeros((length, width), np.float32)
        for index in range(places.shape[1]):
            at = np.uint64(places[row, index])
            for channel in range(width):
                passed[at, channel] += of_picked[row, index, channel]
        for place in range(length):
            if padded[row, place + _REACH] != PADDING:
                gradient = of_probed[row, place]
                for channel in range(width):
                    feature = features[row, place, channel]
                    of_probe[channel] += gradient * feature
                    passed[place, channel] = (passed[place, channel] + gradient * probe[channel]) * np.float32(
                        feature > 0
                    )
                for offset in range(WINDOW):
                    word = np.uint64(padded[row, place + offset])
                    for channel in range(width):
                        of_table[word, offset, channel] += passed[place, channel]
    return of_table, of_probe
