"""Which cells a frame is in. Nothing here knows one game from another.

As a whole, a downscaled frame is either too coarse to show a small sprite, or has a cell for every combination of
the sprites' places. Taken tile by tile it can be fine, and the sprites' places add up where they would multiply.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import fork
from rayworld.data.image_kernels import differ, shrink
from rayworld.data.images import Image

Keys = NDArray[np.int64]
_SHADES_FROM_SCENE = 3


class Grid(NamedTuple):
    width: int
    height: int
    depth: int
    scene: int = 0  # 0: the whole frame is one cell. Otherwise each tile is, within a scene that is this fine.

    def keys(self, frame: Image) -> Keys:
        return _keys(frame, *self)


@kernel
def _keys(frame: Image, width: int, height: int, depth: int, scene: int) -> Keys:
    small, key = shrink(frame, height, width), fork(fork(fork(width, height), depth), scene)
    if scene == 0:
        return np.full(1, _with_levels(key, small.ravel(), depth), np.int64)
    key = _with_levels(key, shrink(small, scene, scene).ravel(), 4 * (scene - 1))
    if scene >= _SHADES_FROM_SCENE:
        key = _with_shades(key, frame)
    tiles = small.reshape(-1, small.shape[2])
    keys = np.empty(len(tiles), np.int64)
    for tile in range(len(tiles)):
        keys[tile] = _with_levels(fork(key, tile), tiles[tile], depth)
    return keys


@kernel
def _with_levels(key: int, values: NDArray[np.uint8], depth: int) -> int:
    for value in values:
        key = fork(key, value * depth // 255)
    return key


@kernel
def _with_shades(key: int, frame: Image) -> int:
    """Which shades are on screen, and roughly how much of a line each fills. A thing that moves changes neither."""
    lines = frame.reshape(len(frame), -1)
    counts, widest = np.zeros(256, np.uint16), np.zeros(256, np.uint16)
    for y in range(len(lines)):
        line = lines[y]
        if y == 0 or differ(line, lines[y - 1]):
            for x in range(0, len(line) - 3, 4):  # Four alike are counted at once, which is thrice as fast.
                a, b, c, d = line[x], line[x + 1], line[x + 2], line[x + 3]
                if (a ^ b) | (a ^ c) | (a ^ d):
                    for shade in (a, b, c, d):
                        counts[shade] += 1
                else:
                    counts[a] += 4
            for shade in line[len(line) // 4 * 4 :]:
                counts[shade] += 1
            for shade in range(256):
                widest[shade], counts[shade] = max(widest[shade], counts[shade]), 0
    narrow = lines.shape[1] / 20
    for shade in range(256):
        key = fork(key, (widest[shade] > 0) + (widest[shade] > narrow) + (widest[shade] > 2 * narrow))
    return key
