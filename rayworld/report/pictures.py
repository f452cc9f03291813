"""Pictures of games and of their exploration, as the bytes of PNG and GIF files."""

import io
import math
from collections.abc import Sequence

import numpy as np
import PIL.Image
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, StrMethodFormatter
from numpy.typing import NDArray

from rayworld.data.images import Image

_LEAST_SIDE = 200
_FRAME_MILLISECONDS, _LEAST_MILLISECONDS, _LAST_MILLISECONDS = 60, 5_000, 2_000
_SHEET_COLUMNS, _CELL_INCHES = 8, 1.7


def animation(frames: Sequence[Image]) -> bytes:
    """It lingers on the last frame, and a short one plays slowly."""
    zoom = math.ceil(_LEAST_SIDE / max(frames[0].shape[:2]))
    first, *rest = (PIL.Image.fromarray(frame.repeat(zoom, 0).repeat(zoom, 1)) for frame in frames)
    durations = [max(_FRAME_MILLISECONDS, _LEAST_MILLISECONDS // len(frames))] * len(rest) + [_LAST_MILLISECONDS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


def contact_sheet(captioned: Sequence[tuple[Image, str]]) -> bytes:
    columns, (height, width, _) = min(len(captioned), _SHEET_COLUMNS), captioned[0][0].shape
    rows = math.ceil(len(captioned) / columns)
    figure = Figure((columns * _CELL_INCHES, rows * (_CELL_INCHES * min(max(height / width, 0.5), 2) + 0.15)))
    figure.subplots_adjust(0.005, 0.005, 0.995, 1 - 0.25 / figure.get_figheight(), 0.05, 0.15)
    for index, (image, caption) in enumerate(captioned):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.imshow(image, interpolation="nearest")
        axes.set_title(caption, fontsize=8, pad=3, parse_math=False)
        axes.set_axis_off()
    return _png(figure)


def exploration_curve(history: NDArray[np.float64], title: str) -> bytes:
    """A row of `history` holds the steps, the cells and the best score."""
    figure = Figure((7, 5), layout="constrained")
    scores, cells = figure.subplots(2, sharex=True)
    for axes, label, column in ((scores, "best score", 2), (cells, "cells", 1)):
        axes.step(history[:, 0], history[:, column], where="post")
        axes.set_ylabel(label)
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.grid(alpha=0.3)
    scores.set_title(title, parse_math=False)
    cells.set_xlabel("steps")
    cells.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _png(figure)


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
