"""Plans as a picture, side by side."""

import io
import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, Rectangle

from rayworld.base.escaping import visible
from rayworld.data.plan import Plan
from rayworld.data.scene import ON_FLOOR, PLACE
from rayworld.envs.rtfm.room_picture import LINE, Sheet, draw_piece, draw_pieces, name_corner
from rayworld.envs.rtfm.room_text import legend_of, wrapped
from rayworld.report.plan_text import intent, odds, value_text

_OURS, _THEIRS = "#08519c", "#b2432b"
_MARGIN, _SIDEBAR, _COMPASS, _ENTRY = 0.35, 2.75, 1.45, 0.23
_MOST_COMPASSES = 4


def plans_picture(plans: Mapping[str, Plan], kind: str = "png") -> bytes:
    """All plans are of one room. `kind` is png or svg."""
    side = min(max(4.2, 0.7 * (next(iter(plans.values())).scene.size - 2)), 14)
    panels = [_Panel(title, plan, side) for title, plan in plans.items()]
    top = _MARGIN + LINE * (max(len(panel.heading) for panel in panels) + 2.2)
    below = top + max(panel.middle_height for panel in panels)
    width = side + _SIDEBAR + 2 * _MARGIN
    sheet = Sheet(width * len(panels), below + LINE * (max(len(panel.manual) for panel in panels) + 5))
    for number, panel in enumerate(panels):
        panel.draw(sheet, number * width + _MARGIN, top, below)
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        sheet.figure.savefig(file, format=kind, metadata={"Date": None})
    return file.getvalue()


class _Panel:
    def __init__(self, title: str, plan: Plan, side: float) -> None:
        self._title, self._plan, self._side = title, plan, side
        columns = int(12 * (side + _SIDEBAR))
        self.heading = wrapped("Goal: ", plan.scene.goal, columns) + wrapped("Plan: ", intent(plan), columns)
        self.manual = [
            (line, sentence, number == 0)
            for sentence in plan.sentences
            for number, line in enumerate(wrapped("", sentence.text, columns - 4))
        ]
        self._moves = list(plan.moves.items())[:_MOST_COMPASSES]
        sidebar = _ENTRY * (len(legend_of(plan.scene)) + len(plan.actions) + 3) + _COMPASS * math.ceil(
            len(self._moves) / 2
        )
        self.middle_height = max(side, sidebar)

    def draw(self, sheet: Sheet, left: float, top: float, below: float) -> None:
        sheet.write(left, _MARGIN - 0.08, f"{self._title}: {odds(self._plan)}", 12, weight="bold")
        for row, line in enumerate(self.heading, 1):
            sheet.write(left, _MARGIN + LINE * row, line, 10)
        room = sheet.room(self._plan.scene, left, top, self._side)
        draw_pieces(room, self._plan.scene, self._side)
        _draw_paths(room, self._plan)
        key = "Arrows: your moves; ↺: a wait. Dotted: the others' likeliest paths. Dashed box: the end."
        sheet.write(left, below + LINE, key, 8, color="0.3")
        self._draw_sidebar(sheet, left + self._side + 0.2, top - 0.13)
        self._draw_manual(sheet, left, below + 2.6 * LINE)

    def _draw_sidebar(self, sheet: Sheet, left: float, at: float) -> None:
        plan = self._plan
        for index, name in legend_of(plan.scene):
            sheet.legend_entry(plan.scene, index, name, left, at := at + _ENTRY)
        sheet.write(left, at := at + 1.4 * _ENTRY, "Value of each first move", weight="bold")
        zero, reach = left + 1.75, max(1, *(abs(value) for value in plan.values if math.isfinite(value)), 0) / 0.5
        for action, value in enumerate(plan.values):
            is_best = action == plan.steps[0].action
            style: dict[str, Any] = {"weight": "bold" if is_best else "normal"}
            sheet.write(left, at := at + 0.2, visible(plan.actions[action])[:10] + " ◀" * is_best, **style)
            sheet.write(left + 1.18, at, value_text(value), ha="right", **style)
            if math.isfinite(value):
                sheet.page.add_patch(
                    Rectangle((zero, at - 0.06), value / reach, 0.12, color=_OURS if is_best else "0.6")
                )
        sheet.page.vlines(zero, at - 0.2 * len(plan.actions) + 0.1, at + 0.1, "black", linewidth=0.8)
        if self._moves:
            sheet.write(left, at := at + 1.4 * _ENTRY, "Predicted next moves", weight="bold")
        for number, (index, chances) in enumerate(self._moves):
            centre = np.array([left + 0.58 + 1.36 * (number % 2), at + _COMPASS * (number // 2 + 0.45)])
            draw_piece(sheet.page, plan.scene, index, tuple(centre), 15)
            for shift, chance in chances.items():
                if any(shift):
                    way = np.array(shift) / np.hypot(*shift)
                    _arrow(sheet.page, centre + 0.14 * way, centre + 0.33 * way, _THEIRS, 0.6 + 2.5 * chance)
                    x, y = centre + way * [0.47, 0.43]
                    sheet.write(x, y, f"{chance:.0%}", 7.5, ha="center")
                else:
                    sheet.write(centre[0], centre[1] + 0.62, f"stays {chance:.0%}", 7.5, ha="center")

    def _draw_manual(self, sheet: Sheet, left: float, at: float) -> None:
        sheet.write(
            left, at, "Manual, with each sentence's influence. ▶ marks what the plan depends on.", weight="bold"
        )
        for row, (line, sentence, is_first) in enumerate(self.manual, 1):
            middle, is_decisive = at + LINE * (row + 0.2), sentence in self._plan.decisive
            if is_decisive:
                band = Rectangle((left, middle - LINE / 2), self._side + _SIDEBAR, LINE, facecolor="#fff3b0")
                sheet.page.add_patch(band)
            if is_first:
                sheet.write(left + 0.5, middle, f"{'▶ ' * is_decisive}{sentence.influence:.2f}", ha="right")
            sheet.write(left + 0.62, middle, line)


def _arrow(axes: Axes, start: Any, end: Any, colour: str, width: float) -> None:
    style: dict[str, Any] = {"shrinkA": 0, "shrinkB": 0, "mutation_scale": 6 + 3 * width, "zorder": 3}
    axes.add_patch(FancyArrowPatch(tuple(start), tuple(end), arrowstyle="-|>", color=colour, linewidth=width, **style))


def _draw_paths(axes: Axes, plan: Plan) -> None:
    track = plan.track
    for index in range(1, track.shape[1]):
        path = track[track[:, index, PLACE] == ON_FLOOR, index, :PLACE]
        if len(path) and np.ptp(path, axis=0).any():
            aside = -0.04 * (index % 4)
            axes.plot(*(path + aside).T, ":", color=_THEIRS, linewidth=1.5, zorder=1)
            axes.plot(*(path[-1] + aside), ".", color=_THEIRS, zorder=1)
    # A wait's label takes its cell's top left, which no arrow crosses, unless a name is there.
    written = {text.get_position() for text in axes.texts}
    turns = defaultdict(list)
    for turn, edge in enumerate(pairwise(map(tuple, track[:, 0, :PLACE].tolist())), 1):
        turns[edge].append(str(turn))
    label: dict[str, Any] = {"size": 7.5, "weight": "bold", "color": _OURS, "va": "center_baseline", "zorder": 7}
    label["bbox"] = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": _OURS, "linewidth": 0.6}
    for (start, end), numbers in turns.items():
        way, text = np.subtract(end, start), ",".join(numbers[:3]) + "…" * (len(numbers) > 3)
        if not way.any():
            axes.text(
                start[0] - 0.44, start[1] + (0.36 if name_corner(*start) in written else -0.36), f"↺{text}", **label
            )
            continue
        # A way back has a lane of its own, and both keep clear of the names at the top left.
        lane = start + abs(way[::-1]) / np.hypot(*way) * (0.1 if way.sum() > 0 else 0.32)
        _arrow(axes, lane + 0.14 * way, lane + 0.86 * way, _OURS, 2.2)
        x, y = lane + 0.44 * way
        axes.text(x, y, text, ha="center", **label)
    if plan.steps[-1].ends:
        corner = tuple(track[-1, 0, :PLACE] - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, facecolor="#e6f0fa", edgecolor=_OURS, linestyle="--", zorder=0.5))
