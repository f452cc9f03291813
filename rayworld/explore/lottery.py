"""Drawing in proportion to weights that keep changing, in logarithmic time: a binary tree of partial sums."""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel

Weights = NDArray[np.float64]


class Lottery:
    def __init__(self, weights: Weights) -> None:
        self._leaves = 1 << len(weights).bit_length()
        self._sums = np.zeros(2 * self._leaves)
        self._sums[self._leaves : self._leaves + len(weights)] = weights
        _add_up(self._sums)

    @property
    def room(self) -> int:
        return self._leaves

    def set(self, slots: NDArray[np.int64], weights: Weights) -> None:
        """Slots must be less than `room`."""
        _set(self._sums, slots + self._leaves, weights)

    def draw(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        return _draw(self._sums, rng.random(count)) - self._leaves


@kernel
def _add_up(sums: Weights) -> None:
    for node in range(len(sums) // 2 - 1, 0, -1):
        sums[node] = sums[2 * node] + sums[2 * node + 1]


@kernel
def _set(sums: Weights, nodes: NDArray[np.int64], weights: Weights) -> None:
    """Level by level, so that neighbours share the work above them."""
    count = len(nodes)
    sums[nodes] = weights
    while count and nodes[0] > 1:
        parents = 0
        for index in range(count):
            parent = nodes[index] // 2
            if not parents or parent != nodes[parents - 1]:
                sums[parent], nodes[parents] = sums[2 * parent] + sums[2 * parent + 1], parent
                parents += 1
        count = parents


@kernel
def _draw(sums: Weights, fractions: Weights) -> NDArray[np.int64]:
    leaves = np.empty(len(fractions), np.int64)
    for index in range(len(fractions)):
        node, rest = 1, fractions[index] * sums[1]
        while 2 * node < len(sums):
            node *= 2
            if rest >= sums[node] and sums[node + 1] > 0:  # Rounding must never lead to a weight of zero.
                rest, node = rest - sums[node], node + 1
        leaves[index] = node
    return leaves
