"""A scene as a picture. Shapes and letters carry all that the colours do."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rayworld.base.escaping import visible
from rayworld.data.images import Image
from rayworld.data.scene import Scene
from rayworld.data.text import split_words
from rayworld.envs.rtfm.room_text import legend_of, marks_of, occupants, wrapped
from rayworld.envs.rtfm.rule_sets import ITEMS, MONSTERS

LINE = 0.18  # Inches.
_FRAME_INCHES, _FRAME_ROOM, _FRAME_DPI = (7.2, 3.6), 3.05, 100
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0, "alpha": 0.7}
_NAMED_CELL = 70  # Points. In a smaller cell the legend has to do.


def name_corner(x: int, y: int) -> tuple[float, float]:
    """Where a cell's name starts, if it shows one."""
    return x - 0.46, y - 0.46


class Sheet:
    """A figure on which things are placed in inches, from the top left. Its text is never read as mathematics."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure((width, height), _FRAME_DPI)
        self.page = self.axes(0, 0, width, height)
        self.page.set(xlim=(0, width), ylim=(height, 0))
        self.page.set_axis_off()

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        across, down = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))

    def write(self, left: float, middle: float, text: str, size: float = 9, **style: Any) -> None:
        self.page.text(left, middle, text, size=size, parse_math=False, **{"va": "center", **style})

    def legend_entry(self, scene: Scene, index: int, name: str, left: float, middle: float) -> None:
        draw_piece(self.page, scene, index, (left + 0.1, middle), 13)
        self.write(left + 0.28, middle, f"{name[:29]}…" if len(name) > 30 else name)

    def room(self, scene: Scene, left: float, top: float, side: float) -> Axes:
        """An empty one. The axes that it returns have the scene's coordinates."""
        axes, floor = self.axes(left, top, side, side), scene.size - 2
        lines = np.arange(floor + 1) + 0.5
        axes.set(xlim=(0.5, floor + 0.5), ylim=(floor + 0.5, 0.5))
        axes.set_axis_off()
        for draw in (axes.hlines, axes.vlines):
            draw(lines, 0.5, floor + 0.5, "0.85", linewidth=0.8, zorder=0)
            draw(lines[[0, -1]], 0.5, floor + 0.5, "0.25", linewidth=3.5, clip_on=False, capstyle="projecting")
        for number in range(1, floor + 1, math.ceil(floor / 16)):
            along = (number - 0.5) * side / floor
            self.write(left + along, top - 0.11, str(number), 7, ha="center", color="0.4")
            self.write(left - 0.07, top + along, str(number), 7, ha="right", color="0.4")
        return axes


def draw_pieces(axes: Axes, scene: Scene, side: float) -> None:
    cell = 72 * side / (scene.size - 2)
    for (x, y), here in occupants(scene).items():
        across = math.ceil(math.sqrt(len(here)))
        down = math.ceil(len(here) / across)
        for slot, index in enumerate(here):
            at = (
                x + 0.9 * (slot % across - (across - 1) / 2) / across,
                y + 0.9 * (slot // across - (down - 1) / 2) / across,
            )
            draw_piece(axes, scene, index, at, min(26, 0.5 * cell, 0.8 * cell / across))
        if cell >= _NAMED_CELL and len(here) == 1 and here[0]:
            name = "\n".join(textwrap.wrap(visible(scene.names[here[0]]), 13, max_lines=2, placeholder="…"))
            axes.text(*name_corner(x, y), name, size=7, va="top", linespacing=1, parse_math=False, bbox=_BACKING)


def draw_piece(axes: Axes, scene: Scene, index: int, at: tuple[float, float], points: float) -> None:
    words = set(split_words(scene.names[index]))
    if not index:
        shape, colour, scale = "o", "#9ecae1", 1.0
    elif words & set(MONSTERS):
        shape, colour, scale = "D", "#f4a582", 0.85
    else:
        shape, colour, scale = ("s", "#fee391", 0.9) if words & set(ITEMS) else ("h", "0.9", 1.1)
    axes.plot(*at, shape, markersize=scale * points, color=colour, markeredgecolor="black", zorder=4)
    axes.text(
        *at, marks_of(scene)[index], size=0.52 * points, weight="bold", ha="center", va="center_baseline", zorder=5
    )


def scene_images(captioned: Iterable[tuple[Scene, str]]) -> Iterator[Image]:
    """Of one episode, 720 × 360 pixels: the room, and beside it the goal, the legend and what fits of the manual."""
    for _, (*alike,) in itertools.groupby(captioned, lambda each: legend_of(each[0])):
        sheet, room = _backdrop(alike[0][0])
        canvas, fixed = FigureCanvasAgg(sheet.figure), {*room.get_children(), *sheet.page.texts}
        canvas.draw()
        backdrop = canvas.copy_from_bbox(sheet.figure.bbox)  # Its text takes most of the time.
        for scene, caption in alike:
            canvas.restore_region(backdrop)
            draw_pieces(room, scene, _FRAME_ROOM)
            sheet.write(0.28, 3.46, caption, weight="bold")
            added = [artist for artist in (*room.get_children(), *sheet.page.texts) if artist not in fixed]
            for artist in sorted(added, key=lambda each: each.zorder):
                sheet.figure.draw_artist(artist)
                artist.remove()
            yield np.array(canvas.buffer_rgba())[..., :3].copy()


def _backdrop(scene: Scene) -> tuple[Sheet, Axes]:
    sheet, left, at = Sheet(*_FRAME_INCHES), 3.6, 0.15
    for line in wrapped("Goal: ", scene.goal, 42)[:3]:
        sheet.write(left, at := at + LINE, line, weight="bold")
    for index, name in legend_of(scene)[:6]:
        sheet.legend_entry(scene, index, name, left, at := at + 0.22)
    manual = textwrap.wrap(visible(scene.manual), 64, max_lines=int((3.35 - at) / 0.125), placeholder="…")
    sheet.write(left, at + 0.2, "\n".join(manual), 7, va="top")
    return sheet, sheet.room(scene, 0.28, 0.25, _FRAME_ROOM)
