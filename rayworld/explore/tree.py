"""Every trajectory of the archive, as one tree: a node is a step, and shared beginnings are stored once."""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.arrays import with_room
from rayworld.base.kernel import kernel

STEP = np.dtype([("action", np.uint32), ("reward", np.float64), ("mark", np.int64)])
"""`mark` names the place that the step reached, for the policy that returns there."""
NODE = np.dtype([*STEP.descr, ("parent", np.int32), ("child", np.int32), ("sibling", np.int32)])
Nodes = NDArray[np.int32]
Rows = NDArray[np.void]


class ActionTree:
    """Node 0 is the time before any reset. Its children are resets, whose `action` is their seed."""

    def __init__(self, rows: Rows | None = None) -> None:
        self._rows = np.zeros(1, NODE) if rows is None else rows
        self._size = len(self._rows)

    @property
    def rows(self) -> Rows:
        return self._rows[: self._size]

    def reset(self, seed: int) -> int:
        return int(self.extend(np.zeros(1, np.int32), np.array([0, 1]), np.array([(seed, 0, 0)], STEP))[0])

    def extend(self, parents: Nodes, bounds: NDArray[np.int64], steps: Rows) -> Nodes:
        """Hang `steps[bounds[i]:bounds[i + 1]]` under `parents[i]`, and return every step's node."""
        self._rows = with_room(self._rows, self._size + len(steps))
        nodes = np.empty(len(steps), np.int32)
        self._size = _extend(self._rows, self._size, parents, bounds, steps, nodes)
        return nodes

    def path(self, node: int) -> Nodes:
        """The reset, and then each step that leads to the node."""
        return _path(self._rows, node)

    def prune(self, tips: Nodes) -> Nodes:
        """Drop all that leads to none of the tips. Returns each old node's new number, or -1."""
        self._rows, numbers = _prune(self.rows, tips)
        self._size = len(self._rows)
        return numbers


@kernel
def _link(rows: Rows, node: int, parent: int) -> None:
    rows[node].parent, rows[node].child, rows[node].sibling = parent, 0, rows[parent].child
    rows[parent].child = node


@kernel
def _extend(rows: Rows, size: int, parents: Nodes, bounds: NDArray[np.int64], steps: Rows, nodes: Nodes) -> int:
    for path in range(len(parents)):
        parent = parents[path]
        for index in range(bounds[path], bounds[path + 1]):
            step, node = steps[index], rows[parent].child
            # Where a game is not deterministic, one action can lead to several places.
            while node and (rows[node].action, rows[node].reward, rows[node].mark) != (
                step.action,
                step.reward,
                step.mark,
            ):
                node = rows[node].sibling
            if not node:
                node, size = size, size + 1
                rows[node].action, rows[node].reward, rows[node].mark = step.action, step.reward, step.mark
                _link(rows, node, parent)
            nodes[index] = parent = node
    return size


@kernel
def _path(rows: Rows, node: int) -> Nodes:
    nodes = []
    while node:
        nodes.append(node)
        node = rows[node].parent
    return np.array(nodes[::-1], np.int32)


@kernel
def _prune(rows: Rows, tips: Nodes) -> tuple[Rows, Nodes]:
    is_kept = np.zeros(len(rows), np.bool_)
    is_kept[0] = True
    for node in tips:
        while not is_kept[node]:
            is_kept[node], node = True, rows[node].parent
    numbers = np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)
    kept = rows[is_kept]
    kept[0].child = 0
    for node in range(1, len(kept)):  # A parent always comes before its children.
        _link(kept, node, numbers[kept[node].parent])
    return kept, numbers
