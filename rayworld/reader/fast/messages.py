"""The messages between objects, summed for each receiver: most of `fast`'s arithmetic and memory traffic."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rayworld.base.kernel import kernel
from rayworld.data.scene import PLACE, PLACES, Poses, X, Y
from rayworld.reader.steps import States

REACH = 7
"""Offsets between objects are told apart up to this many cells along each axis."""
WALL_REACH = 2
OFFSETS, GAPS = 2 * REACH + 1, WALL_REACH + 1
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def summed_messages(pairs: Tensor, geometry: Tensor, states: States) -> Tensor:  # [S, N, width]
    """From `pairs` [B, N, N, width] and a table that has a row for each way in which two objects can lie."""
    rows = torch.from_numpy(_rows(states.poses.cpu().numpy(), states.sizes.cpu().long().numpy()))
    if pairs.is_cpu:
        return _Fused.apply(pairs.contiguous(), geometry, states.episode, rows)
    return in_torch(pairs, geometry, states.episode, rows.to(pairs.device))


def in_torch(pairs: Tensor, geometry: Tensor, episodes: Tensor, rows: Tensor) -> Tensor:
    return (pairs[episodes] + torch.nn.functional.embedding(rows, geometry)).relu().sum(2)


class _Fused(torch.autograd.Function):
    """`in_torch`, without storing a message."""

    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:
        context.inputs = [each.detach().numpy() for each in inputs]
        return torch.from_numpy(_forward(*context.inputs))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *map(torch.from_numpy, _backward(gradients[0].contiguous().numpy(), *context.inputs)), None, None


@kernel
def _rows(poses: Poses, sizes: Indices) -> Indices:  # [S, N, N]
    """Pair (i, j) is how j lies from i; pair (i, i) is how the walls do."""
    count, objects, _ = poses.shape
    rows = np.empty((count, objects, objects), np.int64)
    for state in range(count):
        last = sizes[state] - 2
        for i in range(objects):
            x, y, walls = np.int64(poses[state, i, X]), np.int64(poses[state, i, Y]), 0
            for gap in (x - 1, last - x, y - 1, last - y):
                walls = walls * GAPS + min(max(gap, 0), WALL_REACH)  # type: ignore[assignment]
            for j in range(objects):
                dx = min(max(poses[state, j, X] - x, -REACH), REACH) + REACH
                dy = min(max(poses[state, j, Y] - y, -REACH), REACH) + REACH
                lie = OFFSETS**2 + walls if i == j else dx * OFFSETS + dy
                rows[state, i, j] = (lie * PLACES + poses[state, i, PLACE]) * PLACES + poses[state, j, PLACE]
    return rows


@kernel
def _forward(pairs: Floats, geometry: Floats, episodes: Indices, rows: Indices) -> Floats:
    count, objects, width = len(rows), rows.shape[1], geometry.shape[1]
    sums = np.zeros((count, objects, width), np.float32)
    for state in range(count):
        episode = np.uint64(episodes[state])
        for i in range(objects):
            for j in range(objects):
                row = np.uint64(rows[state, i, j])
                for channel in range(width):
                    sums[state, i, channel] += max(
                        pairs[episode, i, j, channel] + geometry[row, channel], np.float32(0)
                    )
    return sums


@kernel
def _backward(gradient: Floats, pairs: Floats, geometry: Floats, episodes: Indices, rows: Indices) -> tuple[Any, Any]:
    of_pairs, of_geometry = np.zeros(pairs.shape, np.float32), np.zeros(geometry.shape, np.float32)
    for state in range(len(rows)):
        episode = np.uint64(episodes[state])
        for i in range(rows.shape[1]):
            for j in range(rows.shape[1]):
                row = np.uint64(rows[state, i, j])
                for channel in range(geometry.shape[1]):
                    is_active = pairs[episode, i, j, channel] + geometry[row, channel] > 0
                    passed = gradient[state, i, channel] * np.float32(is_active)
                    of_pairs[episode, i, j, channel] += passed
                    of_geometry[row, channel] += passed
    return of_pairs, of_geometry
