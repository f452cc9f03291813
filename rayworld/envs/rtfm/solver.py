"""The best possible win rate, by value iteration on the rules.

Monsters choose independently, so a backup is two small matrix products for each position and action of the agent.
"""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.base.errors import InputError
from rayworld.base.kernel import kernel
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.spec import EXACT_SIZE, LARGEST_SOLVED

Layout = tuple[tuple[int, int], tuple[int, int]]  # (x, y) of the good item and of the bad one

STORED = {(6, 1): 1.0, (6, 2): 0.9475}
"""`solve(size, monsters)` to four digits; a test computes these again."""
SAMPLED_LAYOUTS = 4
_TOLERANCE = 1e-7


class Optimum(NamedTuple):
    win_rate: float
    exact: bool  # False: a mean over sampled places for the two items


def optimum(size: int, monsters: int) -> Optimum | None:
    """None where the room is too large to solve."""
    if (size, monsters) in STORED:
        return Optimum(STORED[size, monsters], exact=True)
    return solve(size, monsters) if size <= LARGEST_SOLVED[monsters] else None


def solve(size: int, monsters: int, layouts: int = SAMPLED_LAYOUTS) -> Optimum:
    """Exact over all starts up to size 6; in larger rooms, exact for each of `layouts` sampled item layouts."""
    if size > LARGEST_SOLVED[monsters]:
        raise InputError(
            f"with {monsters} monsters the solver takes sizes up to {LARGEST_SOLVED[monsters]}, got {size}"
        )
    every = list(itertools.permutations(itertools.product(range(1, size - 1), range(1, size - 1)), 2))
    if size > EXACT_SIZE:
        every = [every[index] for index in np.random.default_rng(0).choice(len(every), layouts, replace=False)]
    counts = Counter(min(_mirror_images(layout, size)) for layout in every)
    total = sum(count * _mean_start_value(layout, size, monsters) for layout, count in counts.items())
    return Optimum(total / len(every), exact=size <= EXACT_SIZE)


def _mirror_images(layout: Layout, size: int) -> list[Layout]:
    images = []
    for _ in range(4):
        (a, b), (c, d) = layout
        images += [layout, ((b, a), (d, c))]
        layout = ((b, size - 1 - a), (d, size - 1 - c))
    return images


def _mean_start_value(layout: Layout, size: int, monsters: int) -> float:
    floor = [rules.cell_at(x, y) for y in range(1, size - 1) for x in range(1, size - 1)]
    good, bad = (rules.cell_at(*place) for place in layout)
    items = rules.put(rules.put(0, rules.GOOD_ITEM, good), rules.BAD_ITEM, bad)
    free = [index for index, cell in enumerate(floor) if cell not in (good, bad)]
    starts = [rules.put(items, rules.AGENT, floor[index]) for index in free]
    values = _win_chances(starts, floor, size, monsters)
    total = 0.0
    for start, agent in enumerate(free):
        others = [index for index in free if index != agent]
        if monsters == 1:
            total += values[start, others, 0].mean()
        else:
            total += values[start][np.ix_(others, others)][~np.eye(len(others), dtype=bool)].mean()
    return float(total / len(free))


def _win_chances(starts: list[int], floor: list[int], size: int, monsters: int) -> NDArray[np.float64]:
    """[situation, target's cell, distractor's cell]. A situation is a state less its monsters; `starts` come first."""
    situations = list(starts)
    index_of = {situation: index for index, situation in enumerate(situations)}
    following = []
    for situation in situations:  # Grows as new situations are reached.
        for action in range(rules.ACTIONS):
            after = rules.move_agent(situation, action, size)
            if after not in index_of:
                index_of[after] = len(situations)
                situations.append(after)
            following.append(index_of[after])
    successors = np.reshape(following, (-1, rules.ACTIONS))
    cells = np.array(floor)
    results = _results(np.array(situations), cells, cells if monsters == 2 else np.array([rules.NOWHERE]))
    moves = _monster_moves(cells, size)
    agents = np.searchsorted(cells, [rules.cell_of(situation, rules.AGENT) for situation in situations])
    groups = [np.flatnonzero(agents == agent) for agent in range(len(cells))]

    values = (results > 0).astype(np.float64)
    for _ in range(rules.MAX_TURNS):
        best = np.empty_like(values)
        for agent, group in enumerate(groups):
            expected = moves[agent] @ values[successors[group]]  # [situation, action, target, distractor]
            if monsters == 2:
                expected = expected @ moves[agent].swapaxes(1, 2)
            best[group] = expected.max(axis=1)
        values, previous = np.where(results == 0, best, values), values
        if (values - previous).max() < _TOLERANCE:
            break
    return values


@kernel
def _results(situations: rules.States, targets: NDArray[np.int64], distractors: NDArray[np.int64]) -> NDArray[np.int8]:
    results = np.empty((len(situations), len(targets), len(distractors)), np.int8)
    for situation, target, distractor in np.ndindex(results.shape):
        state = rules.put(int(situations[situation]), rules.TARGET, int(targets[target]))
        results[situation, target, distractor] = rules.judge(
            rules.put(state, rules.DISTRACTOR, int(distractors[distractor]))
        )
    return results


@kernel
def _monster_moves(cells: NDArray[np.int64], size: int) -> NDArray[np.float64]:
    """[agent's cell, action, a monster's cell, its next cell]"""
    moves = np.zeros((len(cells), rules.ACTIONS, len(cells), len(cells)))
    for agent, action, monster in np.ndindex(moves.shape[:3]):
        state = rules.put(rules.put(0, rules.AGENT, int(cells[agent])), rules.TARGET, int(cells[monster]))
        for after, probability in rules.outcomes(state, action, size):
            moves[agent, action, monster, np.searchsorted(cells, rules.cell_of(after, rules.TARGET))] = probability
    return moves
