"""Keeping explorers informed of the archive's cells, at a cost that does not grow with their number."""

import numpy as np

from rayworld.explore.messages import NEWS
from rayworld.explore.table import CURRENT, Slots
from rayworld.explore.tree import Rows

LATEST_KEPT = 2_048


class News:
    """An explorer is told all cells at first, and then the latest changes. A refused claim corrects any it missed."""

    def __init__(self) -> None:
        self._latest, self._posted = np.zeros(LATEST_KEPT, np.int64), 0
        self._heard: dict[str, int] = {}

    def post(self, changed: Slots) -> None:
        changed = changed[-LATEST_KEPT:]
        self._latest.put(self._posted + np.arange(len(changed)), changed, mode="wrap")
        self._posted += len(changed)

    def tell(self, explorer: str, cells: Rows, refused: Slots) -> Rows:
        if explorer in self._heard:
            unheard = np.arange(max(self._heard[explorer], self._posted - LATEST_KEPT), self._posted)
            slots = np.concatenate([self._latest.take(unheard, mode="wrap"), refused])
        else:
            slots = np.flatnonzero(cells["status"] == CURRENT)
        self._heard[explorer] = self._posted
        return cells.take(slots)[list(NEWS.names or ())].astype(NEWS)
