"""A sitting at a terminal."""

import curses
from collections.abc import Callable

import numpy as np

from rayworld.data.scene import Scene
from rayworld.envs.rtfm.room_text import room_lines, wrapped
from rayworld.envs.rtfm.spec import MOVES
from rayworld.report.plan_text import values_line
from rayworld.rollout.sitting import Sitting

Adviser = Callable[[Scene], list[float]]
_ARROWS = (0, curses.KEY_UP, curses.KEY_DOWN, curses.KEY_LEFT, curses.KEY_RIGHT)
_ACTIONS = {key: action for keys in (_ARROWS, b" wsad", b" WSAD") for action, key in enumerate(keys) if key}
_ENTER, _END_OF_INPUT = (curses.KEY_ENTER, *b"\r\n"), (curses.ERR, 4)
_KEYS = "Arrows or wasd move, space waits, n deals again, q quits."
_HOW = "Take the item that beats your target's element, then walk into the target."


def sit(window: curses.window, sitting: Sitting, title: str, adviser: Adviser | None) -> None:
    """Returns when the player quits."""
    while True:
        values, prompt = None, [_HOW]
        if sitting.is_over:
            prompt = [f"You {'win' if sitting.reward > 0 else 'lose'}. Enter deals again."]
        elif adviser:
            _show(window, sitting, title, ["Thinking."])
            values = adviser(sitting.scene)
            prompt = [f"Advice: {MOVES[np.argmax(values)]}. Enter takes it.", f"Values: {values_line(MOVES, values)}"]
        _show(window, sitting, title, [*prompt, _KEYS])
        key = window.getch()
        if key in (*b"qQ", *_END_OF_INPUT):
            return
        if key in tuple(b"nN") or (sitting.is_over and key in _ENTER):
            sitting.deal()
        elif values and key in _ENTER:
            sitting.move(int(np.argmax(values)))
        elif key in _ACTIONS and not sitting.is_over:
            sitting.move(_ACTIONS[key])


def _show(window: curses.window, sitting: Sitting, title: str, prompt: list[str]) -> None:
    scene, (rows, columns) = sitting.scene, window.getmaxyx()
    width = min(max(columns - 1, 20), 100)
    lines = [f"{title}. Turn {sitting.turn}. Won {sitting.wins} of {sitting.games}.", *room_lines(scene)]
    lines += [*wrapped("Goal:   ", scene.goal, width), *wrapped("Manual: ", scene.manual, width), *prompt]
    if len(lines) > rows or max(map(len, lines)) >= columns:
        lines = [*lines[: rows - 1], "The terminal is too small to show it all."]
    window.erase()
    for row, line in enumerate(lines):
        window.addnstr(row, 0, line, columns - 1)
    window.refresh()
