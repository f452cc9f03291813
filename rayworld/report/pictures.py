"""Pictures of games, of their exploration and of learning, as the bytes of PNG and GIF files."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageOps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, StrMethodFormatter
from numpy.typing import NDArray

from rayworld.base.escaping import visible
from rayworld.data.images import Image

_LEAST_SIDE = 200
_FRAME_MILLISECONDS, _LEAST_MILLISECONDS, _LAST_MILLISECONDS = 60, 5_000, 2_000
_PANEL_SIDE, _MARGIN = 128, 18
_SHEET_COLUMNS, _CELL_WIDTH = 8, 160


def animation(frames: Sequence[Image]) -> bytes:
    """It lingers on the last frame, and a short one plays slowly."""
    zoom = math.ceil(_LEAST_SIDE / max(frames[0].shape[:2]))
    durations = [max(_FRAME_MILLISECONDS, _LEAST_MILLISECONDS // len(frames))] * (len(frames) - 1)
    return gif([frame.repeat(zoom, 0).repeat(zoom, 1) for frame in frames], [*durations, _LAST_MILLISECONDS])


def gif(frames: Sequence[Image], milliseconds: Sequence[int]) -> bytes:
    (first, *rest), file = map(PIL.Image.fromarray, frames), io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=list(milliseconds), loop=0)
    return file.getvalue()


def prediction_film(truth: NDArray[np.uint8], predicted: NDArray[np.uint8], seen: int) -> bytes:
    """Pictures `[T, N, height, width, 3]` as rows of the truth, the prediction and their difference."""
    zoom = math.ceil(_PANEL_SIDE / max(truth.shape[2:4]))
    errors = np.maximum(truth, predicted) - np.minimum(truth, predicted)
    panels = np.stack([truth, predicted, errors], 1).repeat(zoom, 3).repeat(zoom, 4)
    panels = np.pad(panels, ((0, 0), (0, 0), (0, 0), (_MARGIN, 0), (2, 2), (0, 0)), constant_values=255)
    frames = []
    for step, rows in enumerate(panels):
        sheet = PIL.Image.fromarray(np.vstack([np.hstack(row) for row in rows]))
        model = "model, seeing the frames" if step < seen else f"model, told only the actions: step {step - seen + 1}"
        for row, caption in enumerate(("truth", model, "difference")):
            PIL.ImageDraw.Draw(sheet).text((3, row * rows.shape[2] + 2), caption, fill="black", font_size=12)
        frames.append(np.asarray(sheet))
    return animation(frames)


def learning_curves(arms: Sequence[tuple[str, Sequence[Sequence[tuple[float, float]]]]], title: str) -> bytes:
    """Each arm has a label and, for each of its seeds, points of steps and return."""
    figure = Figure((8, 5), layout="constrained")
    axes = figure.subplots()
    for number, (label, seeds) in enumerate(arms):
        style = _style(number)
        curves = [np.array(points).T for points in seeds if points]
        for steps, returns in curves:
            axes.plot(steps, returns, alpha=0.3, linewidth=1, marker=".", markersize=2, **style)
        grid = np.unique(np.concatenate([[], *(steps for steps, _ in curves)]))
        grid = grid[grid >= max((steps[0] for steps, _ in curves), default=0)]
        mean = np.mean([np.interp(grid, *curve) for curve in curves], 0) if curves else grid
        axes.plot(grid, mean, linewidth=2, label=label, **style)
    axes.set(xlabel="steps, the prefill's included", ylabel="return in training, from a true reset", xlim=(0, None))
    axes.set_title(title, parse_math=False)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)
    for text in axes.legend(title="bold: the mean of the seeds", fontsize=9).get_texts():
        text.set_parse_math(False)
    return _png(figure)


def curve_panels(runs: Sequence[tuple[str, Mapping[tuple[str, str], NDArray[np.float64]]]]) -> bytes | None:
    """A panel for each curve of `read_curves`. Each run comes with its arm's label."""
    if not (names := list(dict.fromkeys(name for _, curves in runs for name in curves))):
        return None
    labels, columns = list(dict.fromkeys(label for label, _ in runs)), min(len(names), 4)
    rows = math.ceil(len(names) / columns)
    figure = Figure((max(2.8 * columns, 6), 2.2 * rows + 0.2 * len(labels)), layout="constrained")
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, number)
        drawn = [(label, curves[name]) for label, curves in runs if name in curves]
        for label, curve in drawn:
            axes.plot(*curve, linewidth=1, marker="." * (curve.shape[1] == 1), **_style(labels.index(label)))
        values = np.concatenate([curve[1] for _, curve in drawn])
        if values.max() > 100 * values.min() > 0:
            axes.set_yscale("log")
            axes.minorticks_off()
        axes.set_title(visible(name[0]), fontsize=10, parse_math=False)
        axes.set_xlabel(visible(name[1]), fontsize=8, parse_math=False)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.tick_params(labelsize=8)
        axes.grid(alpha=0.3)
    if len(labels) > 1:
        shown = [textwrap.fill(visible(label), 25 * max(columns, 3)) for label in labels]
        keys = [Line2D([], [], **_style(number)) for number in range(len(labels))]
        for text in figure.legend(keys, shown, loc="outside lower center", fontsize=8).get_texts():
            text.set_parse_math(False)
    return _png(figure)


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": ("-", "--", ":", "-.")[number % 4]}


def contact_sheet(captioned: Sequence[tuple[Image, str]]) -> bytes:
    columns, (height, width, _) = min(len(captioned), _SHEET_COLUMNS), captioned[0][0].shape
    cell = (_CELL_WIDTH, round(_CELL_WIDTH * min(max(height / width, 0.5), 2)))
    across, down, file = cell[0] + 6, cell[1] + _MARGIN + 4, io.BytesIO()
    sheet = PIL.Image.new("RGB", (columns * across, math.ceil(len(captioned) / columns) * down), "white")
    for index, (image, caption) in enumerate(captioned):
        left, top = index % columns * across + 3, index // columns * down
        fitted = PIL.ImageOps.contain(PIL.Image.fromarray(image), cell, PIL.Image.Resampling.NEAREST)
        sheet.paste(fitted, (left, top + _MARGIN))
        PIL.ImageDraw.Draw(sheet).text((left, top + 3), caption, fill="black", font_size=12)
    sheet.save(file, "PNG")
    return file.getvalue()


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
