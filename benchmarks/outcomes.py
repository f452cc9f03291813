"""The Reader paper's appendix E: learned models' outcome probabilities beside the true ones.

python benchmarks/outcomes.py RUN…

The situations are the last moves of random episodes, and the same states with the move least likely to end the game.
"""

import argparse

import numpy as np
import torch

import rayworld
from rayworld.base.keys import fork_range
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.rules import ACTIONS
from rayworld.envs.rtfm.spec import MOVES, GameSpec
from rayworld.report.table import as_markdown
from rayworld.rollout.fidelity import Comparison


def ending_chances(branches):
    return np.bincount(branches.row, branches.chance * (branches.reward != 0))


def chances_by_state(comparison, branches, row):
    chances = {}
    for edge in np.flatnonzero(branches.row == row):
        (poses,) = comparison.world.poses(branches.child[edge : edge + 1])
        chances[poses.tobytes()] = chances.get(poses.tobytes(), 0) + branches.chance[edge]
    return chances


def situation(comparisons, row):
    """One table row for each true outcome of a move, named by what moves where."""
    first = comparisons[0]
    (before,) = first.world.poses(first.nodes[[row // ACTIONS]])
    names = first.episodes.table["names"][first.episodes.episode_of_step[row // ACTIONS]].as_py()
    models = [chances_by_state(comparison, comparison.imagined, row) for comparison in comparisons]
    rows = []
    for edge in np.flatnonzero(first.true.row == row):
        (after,) = first.world.poses(first.true.child[edge : edge + 1])
        moves = [
            f"{names[n]} {after[n, 0] - before[n, 0]:+}, {after[n, 1] - before[n, 1]:+}" for n in range(len(names))
        ]
        moved = "; ".join(move for move, differs in zip(moves, (after != before).any(1), strict=True) if differs)
        learned = {f"run {n}": f"{model.get(after.tobytes(), 0):.2f}" for n, model in enumerate(models, 1)}
        truth = {"reward": f"{first.true.reward[edge]:g}", "true": f"{first.true.chance[edge]:.2f}"}
        rows.append({f"after {MOVES[row % ACTIONS]}": moved or "nothing moves", **truth, **learned})
    return as_markdown(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--variant", default="one-sl")
    parser.add_argument("--episodes", type=int, default=400, help="half of them are random")
    parser.add_argument("--examples", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    game, keys = game_of(GameSpec(variant=arguments.variant, split="test")), fork_range(0, 0, arguments.episodes)
    comparisons = [Comparison(rayworld.load(run), game, keys) for run in arguments.runs]

    true, last = ending_chances(comparisons[0].true), comparisons[0].last_random_moves()
    safest = last - last % ACTIONS + true.reshape(-1, ACTIONS)[last // ACTIONS].argmin(1)
    uncertain = last[true[last] < 0.99]
    models = {"the game": true} | {
        run: ending_chances(comparison.imagined) for run, comparison in zip(arguments.runs, comparisons, strict=True)
    }
    kinds = {"last move": last, "last move, if it may not end": uncertain, "safest move": safest}
    rows = [
        {"chance of an ending in": name} | {kind: f"{chances[rows].mean():.3f}" for kind, rows in kinds.items()}
        for name, chances in models.items()
    ]
    print(as_markdown(rows))
    for row in uncertain[: arguments.examples]:
        print(situation(comparisons, row))


if __name__ == "__main__":
    main()
