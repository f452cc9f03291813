"""The dynamic downscaling of "First return, then explore" (Ecoffet et al., 2021)."""

import math
import zlib
from collections.abc import Collection

import numpy as np

from rayworld.data.images import Image
from rayworld.explore.cells import Grid

SAMPLING_CHANCE = 0.01
FEWEST_FRAMES, MOST_FRAMES = 100, 1_000
CELLS_A_FRAME = 0.125
PROPOSALS = 3_000


class FrameSample:
    """Some of the latest distinct frames that an explorer has seen."""

    def __init__(self) -> None:
        self._frames: dict[int, Image] = {}
        self._rng = np.random.default_rng(0)

    def consider(self, frame: Image) -> None:
        if self._rng.random() < SAMPLING_CHANCE:
            self._frames[zlib.crc32(frame.data)] = frame.copy()
            if len(self._frames) > MOST_FRAMES:
                del self._frames[next(iter(self._frames))]

    def search(self, grid: Grid, rng: np.random.Generator) -> Grid | None:
        """Uses the sample up, if it is large enough."""
        if len(self._frames) < FEWEST_FRAMES:
            return None
        frames, self._frames = self._frames.values(), {}
        return search_grid(frames, grid, rng)


def merit(grid: Grid, frames: Collection[Image]) -> float:
    """1 when the frames fall evenly into the wanted number of cells."""
    counts = np.unique([grid.keys(frame)[0] for frame in frames], return_counts=True)[1]
    if len(counts) == 1:
        return 0.0
    shares = counts / len(frames)
    evenness = -(shares * np.log(shares)).sum() / math.log(len(counts))
    return float(evenness / math.sqrt(abs(len(counts) / (CELLS_A_FRAME * len(frames)) - 1) + 1))


def search_grid(frames: Collection[Image], best: Grid, rng: np.random.Generator) -> Grid:
    rows, columns, _ = next(iter(frames)).shape
    merits = {best: merit(best, frames)}
    for _ in range(PROPOSALS):
        means = np.maximum([best.width + 1, best.height + 1, best.depth], [8, 10.5, 12])
        grid = Grid(*rng.geometric(1 / means).tolist())
        if grid not in merits and grid.width < columns and grid.height < rows and 2 <= grid.depth <= 255:
            merits[grid] = merit(grid, frames)
            best = max(best, grid, key=merits.__getitem__)
    return best
