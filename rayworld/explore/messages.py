"""What the archive and its explorers send each other: orders for a batch of walks, and a report of them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.explore.cells import Grid, Keys
from rayworld.explore.settings import ExploreSettings
from rayworld.explore.tree import Rows


class Start(NamedTuple):
    key: int | None  # None for the reset, and for a cell of a former grid.
    score: float
    length: int
    way: Any  # A snapshot, the actions to replay, or the marks for the policy to follow.


class Orders(NamedTuple):
    ticket: int
    starts: list[Start]
    limit: int  # The most steps to emulate.
    seed: int
    grid: Grid
    news: Rows  # Of NEWS: cells whose visits the explorer may not know. It offers only visits that look better.
    best: tuple[float, int]  # The best trajectory's score, and minus its length.
    play_out: bool  # Whether to play on from the first death, or else the last walk, until the game is over.
    search: bool  # Whether to look for a better grid.


NEWS = np.dtype([("key", np.int64), ("score", np.float64), ("safety", np.float64), ("length", np.int32)])


class Finds(NamedTuple):
    """Walks lie end to end in `steps`, each cut off after its last visit, and visits likewise in `claims`."""

    origins: NDArray[np.int64]  # [W] indices of starts
    step_bounds: NDArray[np.int64]  # [W + 1]
    steps: Rows  # Of STEP.
    visits: Rows  # [V] of VISIT, whose `node` is an index of `steps`.
    snapshots: list[bytes]  # [V] empty where none is needed
    claim_bounds: NDArray[np.int64]  # [V + 1]
    claims: Keys
    touched: Keys  # [T]
    touches: NDArray[np.int32]  # [T] walks that touched each
    ending: tuple[int, bool] | None  # An index of `steps` that is a death, and whether the game is then over.


class Tally(NamedTuple):
    steps: int = 0
    return_steps: int = 0
    play_out_steps: int = 0
    walks: int = 0
    arrivals: int = 0  # Walks that began at the cell that was chosen.
    waited_seconds: float = 0.0


class Report(NamedTuple):
    ticket: int
    tally: Tally
    finds: Finds
    found_grid: Grid | None = None


def reset_seed_of(settings: ExploreSettings, orders_seed: int) -> int:
    """Under sticky actions each batch has luck of its own, or else the policy could learn the luck by heart."""
    return orders_seed if settings.sticky else settings.reset_seed
