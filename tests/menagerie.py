"""The tutorial's game, taken from its page, and its best possible win rate."""

import re
import runpy
from pathlib import Path

import numpy as np

PAGE = (Path(__file__).parents[1] / "docs" / "own-game.md").read_text()
COMMAND = re.search("```sh\n(.*?)\n```", PAGE, re.DOTALL)[1]


def write_game(folder):
    (file := folder / "menagerie.py").write_text(re.search("```python\n(.*?)```", PAGE, re.DOTALL)[1])
    return file


def optimum(file):
    """By dynamic programming over the cells of you, the chaser, the fleer and the wanderer. The coin plays no part."""
    game = runpy.run_path(str(file))
    cells, count = game["CELLS"], len(game["CELLS"])
    chances = np.zeros((3, count, count, count))  # [role, you, from, to]
    for role, you, start in np.ndindex(chances.shape[:3]):
        options = game["choices"](("chases", "flees", "wanders")[role], cells[start], cells[you])
        np.add.at(chances[role, you, start], [cells.index(option) for option in options], 1 / len(options))
    leads = [[cells.index(game["moved"](cell, move)) for cell in cells] for move in game["MOVES"].values()]
    you, *creatures = places = np.indices((count,) * 4)
    met = np.equal(creatures, you)
    is_start = (np.diff(np.sort(places, 0), axis=0) > 0).all(0)
    rates = []
    for carrier in (1, 2):
        value = np.zeros(you.shape)
        for _ in range(game["TURNS"]):
            value = np.where(met.any(0), met[carrier] & (met.sum(0) == 1), value)
            for role in chances:
                value = np.einsum("yij,yjbc->ybci", role, value, optimize=True)
            value = value[leads].max(0)
        rates.append(value[is_start].mean())
    return np.mean(rates)
