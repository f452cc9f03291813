"""A scene as lines for a terminal."""

import string
import textwrap
from collections import defaultdict
from itertools import zip_longest

from rayworld.base.escaping import visible
from rayworld.data.scene import HELD, ON_FLOOR, PLACE, Scene

_LETTERS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "?"
WIDTH = 78


def marks_of(scene: Scene) -> list[str]:
    """A character for each object, in the order of their names, so that it lasts through an episode."""
    order = sorted(range(1, len(scene.names)), key=lambda index: scene.names[index].lower())
    return ["@", *(_LETTERS[order.index(index)] for index in range(1, len(scene.names)))]


def occupants(scene: Scene) -> dict[tuple[int, int], list[int]]:
    cells = defaultdict(list)
    for index, (x, y, place) in enumerate(scene.poses.tolist()):
        if place == ON_FLOOR:
            cells[x, y].append(index)
    return dict(cells)


def legend_of(scene: Scene) -> list[tuple[int, str]]:
    """Each object that is still there, and what to call it."""
    marks, suffixes = marks_of(scene), {ON_FLOOR: "", HELD: " (held)"}
    places = sorted(enumerate(scene.poses[:, PLACE].tolist()), key=lambda each: (each[0] > 0, marks[each[0]]))
    return [(index, visible(scene.names[index]) + suffixes[place]) for index, place in places if place in suffixes]


def room_lines(scene: Scene) -> list[str]:
    """The room, with its legend beside it."""
    marks = marks_of(scene)
    cells = {cell: "".join(marks[index] for index in here) for cell, here in occupants(scene).items()}
    width, floor = max(3, 1 + max(map(len, cells.values()))), range(1, scene.size - 1)
    wall = "#" * (width * len(floor) + 2)
    rows = [wall, *(f"#{''.join(cells.get((x, y), '.').center(width) for x in floor)}#" for y in floor), wall]
    legend = [f"{marks[index]} {name}" for index, name in legend_of(scene)]
    return [f"{row:{len(wall)}}   {entry}".rstrip() for row, entry in zip_longest(rows, legend, fillvalue="")]


def wrapped(label: str, text: str, width: int = WIDTH) -> list[str]:
    lines = textwrap.wrap(visible(text), width, initial_indent=label, subsequent_indent=" " * len(label))
    return lines or [label.rstrip()]


def scene_text(scene: Scene) -> str:
    return "\n".join([*room_lines(scene), *wrapped("Goal:   ", scene.goal), *wrapped("Manual: ", scene.manual), ""])
