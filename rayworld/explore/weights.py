"""How likely each cell is to be chosen."""

import numpy as np
from numpy.typing import NDArray

from rayworld.explore.settings import SelectSettings
from rayworld.explore.table import ALWAYS, NEVER, ON_PROGRESS, SPENT
from rayworld.explore.tree import Rows

FORGETTING = {"frontier": ON_PROGRESS, "counts": NEVER, "nature": ALWAYS}
RECORD_FACTOR = 0.3
"""Each record that a cell's score falls short of multiplies its weight by this."""
_COUNT_EPSILON, _SCORE_EPSILON = 0.001, 0.00001


def weigh(cells: Rows, settings: SelectSettings, records: NDArray[np.float64]) -> NDArray[np.float64]:
    """`records` are the scores that have been the best of any cell, in rising order."""
    if settings.weighting == "nature":
        weights = 1 / np.sqrt(cells["seen"] + 1)
    elif settings.weighting == "counts":
        factors = {"seen": settings.seen, "chosen": settings.chosen, "fruitless": settings.fruitless}
        scores = [factor / np.sqrt(cells[count] + _COUNT_EPSILON) + _SCORE_EPSILON for count, factor in factors.items()]
        weights = settings.constant + np.sum(scores, axis=0)
    else:
        beaten = len(records) - np.searchsorted(records, cells["score"], side="right")
        favour = np.maximum(RECORD_FACTOR ** np.arange(len(records) + 1), 1 / settings.greed)[beaten]
        weights = favour * cells["share"] * cells["safety"] ** 2 / (cells["seen"] + 1.0) ** settings.power
    return weights * (cells["status"] != SPENT)
