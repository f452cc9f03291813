"""Numbers for distinct states, so that no state is evaluated twice."""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.arrays import with_room
from rayworld.base.kernel import kernel
from rayworld.base.keys import fork, fork_each

Nodes = NDArray[np.int32]
Slots = NDArray[np.int64]  # A hash of the state, its tag, in the high half; and its node in the low.
_EMPTY, _TAG_BITS = -1, 31


class StateTable:
    """A node is the number of a pair (episode, state), in order of arrival. A state is any `width` bytes."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.generation = 0
        """Changes whenever the table is cleared; anything kept by node must then be dropped."""
        self.clear()

    def clear(self) -> None:
        self.count, self.generation = 0, self.generation + 1
        self.episode_of = np.empty(0, np.int32)
        self.state_of = np.empty((0, self._width), np.int8)
        self._slots = np.empty(0, np.int64)

    def number(self, episodes: Nodes, states: NDArray[np.int8]) -> Nodes:  # [B], [B, width] -> [B]
        most = self.count + len(episodes)
        self.episode_of, self.state_of = with_room(self.episode_of, most), with_room(self.state_of, most)
        if 2 * most > len(self._slots):
            self._slots = _spread(self._slots, 1 << (3 * most).bit_length())
        nodes, self.count = _insert(self._slots, self.episode_of, self.state_of, self.count, episodes, states)
        return nodes


@kernel
def _spread(slots: Slots, size: int) -> Slots:
    larger = np.full(size, _EMPTY, np.int64)
    for entry in slots:
        if entry != _EMPTY:
            slot = _home(entry >> 32, size)
            while larger[slot] != _EMPTY:
                slot = (slot + 1) & (size - 1)
            larger[slot] = entry
    return larger


@kernel
def _home(tag: int, size: int) -> int:
    """Larger tags lie further on, so that `_spread` writes in order."""
    return (tag * size) >> _TAG_BITS


@kernel
def _tags(episodes: Nodes, states: NDArray[np.int8]) -> NDArray[np.int64]:
    weights, tags = (
        fork_each(np.zeros(states.shape[1], np.int64), np.arange(states.shape[1])),
        episodes.astype(np.int64),
    )
    for row in range(len(tags)):
        mixed = tags[row]
        for index in range(len(weights)):
            mixed += weights[index] * states[row, index]
        tags[row] = fork(mixed, 0) & ((1 << _TAG_BITS) - 1)
    return tags


@kernel
def _insert(
    slots: Slots, episode_of: Nodes, state_of: NDArray[np.int8], count: int, episodes: Nodes, states: NDArray[np.int8]
) -> tuple[Nodes, int]:
    """A hash table with linear probing; numba's own dictionary takes no rows as keys."""
    nodes, width, tags = np.empty(len(episodes), np.int32), states.shape[1], _tags(episodes, states)
    for row in range(len(episodes)):  # Loads that wait for no branch overlap their cache misses.
        nodes[row] = slots[_home(tags[row], len(slots))]
    for row in range(len(episodes)):
        slot, found = _home(tags[row], len(slots)), False
        while not found:
            if slots[slot] == _EMPTY:
                slots[slot], episode_of[count], nodes[row] = tags[row] << 32 | count, episodes[row], count
                for index in range(width):
                    state_of[count, index] = states[row, index]
                count, found = count + 1, True
            elif slots[slot] >> 32 == tags[row]:
                node = nodes[row] = np.uint32(slots[slot])
                found = episode_of[node] == episodes[row]
                for index in range(width):
                    found &= state_of[node, index] == states[row, index]
            slot = (slot + 1) & (len(slots) - 1)
    return nodes, count
