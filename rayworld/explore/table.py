"""The archive's cells: for each, the best visit so far and how often it has been tried."""

from typing import Any

import numba
import numpy as np
from numba.typed import Dict
from numpy.typing import NDArray

from rayworld.base.arrays import with_room
from rayworld.base.kernel import kernel
from rayworld.explore.cells import Keys
from rayworld.explore.tree import Rows

VISIT = np.dtype([("score", np.float64), ("safety", np.float64), ("length", np.int32), ("node", np.int32)])
"""One is better than another by its score, then by its safety (0 to 1), and then by being shorter."""
CELL = np.dtype(
    [
        ("key", np.int64),
        *VISIT.descr,
        ("share", np.float32),  # Cells that one visit won together count as one between them.
        ("seen", np.int64),
        ("chosen", np.int64),
        ("fruitless", np.int64),
        ("status", np.int8),
    ]
)
CURRENT, FORMER, SPENT = range(3)
"""A cell of a former grid is chosen once more, which carries its place over to the current one."""
NEVER, ON_PROGRESS, ALWAYS = range(3)
"""When a better visit sets a cell's counts back to zero. Progress is a higher score, or becoming safe."""
Slots = NDArray[np.int64]


class CellTable:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._size, self._slots = rows, len(rows), _index(rows["key"].copy())

    @property
    def rows(self) -> Rows:
        return self._rows[: self._size]

    def find(self, keys: Keys) -> Slots:
        """-1 for a key that is not here."""
        return _find(self._slots, keys)

    def claim(
        self, visits: Rows, bounds: NDArray[np.int64], keys: Keys, forget: int
    ) -> tuple[Slots, NDArray[np.bool_]]:
        """Give `visits[i]` those of `keys[bounds[i]:bounds[i + 1]]` that are new, or have a worse visit.

        Returns each key's slot, and whether its claim was granted.
        """
        self._rows = with_room(self._rows, self._size + len(keys))
        slots, granted = np.empty(len(keys), np.int64), np.zeros(len(keys), np.bool_)
        self._size = _claim(self._rows, self._slots, visits, bounds, keys, forget, slots, granted)
        return slots, granted


@kernel
def _index(keys: Keys) -> Any:
    slots = Dict.empty(numba.int64, numba.int64)
    for slot in range(len(keys)):
        slots[keys[slot]] = slot
    return slots


@kernel
def _find(index: Any, keys: Keys) -> Slots:
    return np.array([index[key] if key in index else -1 for key in keys], np.int64)  # noqa: SIM401


@kernel
def _claim(
    rows: Rows,
    index: Any,
    visits: Rows,
    bounds: NDArray[np.int64],
    keys: Keys,
    forget: int,
    slots: Slots,
    granted: NDArray[np.bool_],
) -> int:
    for number in range(len(visits)):
        visit, first, last = visits[number], bounds[number], bounds[number + 1]
        for claim in range(first, last):
            if keys[claim] not in index:
                index[keys[claim]] = slot = len(index)
                rows[slot].key, rows[slot].score = keys[claim], -np.inf
            slots[claim] = index[keys[claim]]
            cell = rows[slots[claim]]
            if (visit.score, visit.safety, -visit.length) > (cell.score, cell.safety, -cell.length):
                is_progress = visit.score > cell.score or (visit.safety == 1 and cell.safety < 1)
                if forget == ALWAYS or (forget == ON_PROGRESS and is_progress):
                    cell.seen = cell.chosen = cell.fruitless = 0
                cell.score, cell.safety, cell.length, cell.node = visit.score, visit.safety, visit.length, visit.node
                granted[claim] = True
        won = slots[first:last][granted[first:last]]
        for slot in won:
            rows[slot].share = 1 / len(won)
    return len(index)
