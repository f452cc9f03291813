"""Compiled work on frames, apart from `images` so that those who only show one need no numba."""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.data.images import Image


@kernel
def shrink(image: Image, height: int, width: int) -> Image:
    """Each new pixel is the rounded mean of the area that it covers. A side that is already shorter stays as it is."""
    rows, columns, channels = image.shape
    height, width = min(height, rows), min(width, columns)
    lines, band = image.reshape(rows, columns * channels), np.empty(columns * channels, np.int32)
    shrunk = np.empty((height, width, channels), np.uint8)
    for i in range(height):
        band[:] = 0
        for y in range(i * rows // height, ((i + 1) * rows + height - 1) // height):
            overlap, line = np.int32(_overlap(y, rows, i, height)), lines[y]
            for k in range(len(band)):
                band[k] += np.int32(overlap * line[k])
        for j in range(width):
            for channel in range(channels):
                total = 0
                for x in range(j * columns // width, ((j + 1) * columns + width - 1) // width):
                    total += _overlap(x, columns, j, width) * band[x * channels + channel]
                shrunk[i, j, channel] = int(total / (rows * columns) + 0.5)
    return shrunk


@kernel
def _overlap(old: int, old_count: int, new: int, new_count: int) -> int:
    """How much of a line two pixels share, in units of which the line has `old_count * new_count`."""
    return min((old + 1) * new_count, (new + 1) * old_count) - max(old * new_count, new * old_count)


@kernel
def differ(line: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    bits = np.uint8(0)
    for x in range(len(line)):  # With no early exit, this compiles to vector instructions.
        bits = np.uint8(bits | (line[x] ^ other[x]))
    return bits != 0
