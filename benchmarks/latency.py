"""One prediction step of each trained model: from a state to its likely outcomes, with their rewards.

python benchmarks/latency.py RUN…

A step here covers all five actions and all their likely outcomes. The paper's draws one outcome of one action.
"""

import argparse
import statistics
import time

import numpy as np
import torch

import rayworld
from rayworld.base.keys import fork_range
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.spec import GameSpec


def milliseconds(agent, game, states, repeats):
    times = []
    for repeat in range(repeats + 1):
        deals = game.deal(fork_range(repeat, 0, states))
        world = agent.imagine(game.setups(deals))
        poses = rules.poses_of(deals.states, deals.pieces).reshape(states, -1)
        nodes = world.states.number(np.arange(states, dtype=np.int32), poses)
        began = time.perf_counter()
        world.expand(nodes)
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:]) / states


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--variant", default="one-sl")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    game = game_of(GameSpec(variant=arguments.variant, split="test"))
    for run in arguments.runs:
        agent = rayworld.load(run)
        alone, together = milliseconds(agent, game, 1, 20), milliseconds(agent, game, 25, 3)
        model = agent.model.settings
        print(f"{run} ({model.dynamics}, width {model.width}): {alone:.2f} ms a state, {together:.3f} in batches of 25")


if __name__ == "__main__":
    main()
