"""Arrays whose rows differ in length, and arrays that grow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Ragged(NamedTuple):
    """Rows of different lengths, end to end."""

    values: NDArray[np.integer]
    starts: NDArray[np.int64]  # [rows + 1]

    @classmethod
    def concatenate(cls, parts: list["Ragged"]) -> "Ragged":
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        return cls(np.concatenate([part.values for part in parts]), starts_of(lengths))

    def padded(self, rows: NDArray[np.integer]) -> NDArray[np.int32]:
        """The chosen rows, filled with 0 to the longest; a row of -1 is empty. Shape: `[*rows.shape, longest]`."""
        first = self.starts[rows][..., None]
        lengths = np.where(rows < 0, 0, self.starts[rows + 1] - self.starts[rows])[..., None]
        steps = np.arange(lengths.max(initial=1))
        padded = np.zeros((*rows.shape, len(steps)), np.int32)
        padded[steps < lengths] = self.values[(first + steps)[steps < lengths]]
        return padded


def starts_of(lengths: NDArray[np.integer] | list[int]) -> NDArray[np.int64]:
    """Where each of some rows starts when they lie end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def with_room(array: NDArray[Any], rows: int, fill: float = 0) -> NDArray[Any]:
    """The array itself if it has that many rows, or else a copy with room to spare."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    if fill:  # Zeros that are never written take no memory.
        larger[len(array) :] = fill
    return larger
