"""One training step of txt2π, ours beside the original's, in turns in one process.

python benchmarks/txt2pi.py

The original is timed if its repository is on PYTHONPATH. Both get the same 6 × 6 grids and texts of the same lengths.
No text repeats, so ours gains nothing from reading each once.
"""

import argparse
import importlib.util
import statistics
import time

import gymnasium
import numpy as np
import torch

from rayworld.reader.paper import txt2pi
from rayworld.reader.paper.policy import Policy

SIDE, ACTIONS = 6, 5


def ours(observations, vocabulary):
    policy = Policy(vocabulary[1:], ACTIONS)

    def outputs():
        features = policy.observe(observations, SIDE + 2)
        return policy.actor(features), policy.critic(features)

    return policy, outputs


def original(observations, vocabulary):
    from model.paper_txt2pi import Model
    from vocab import Vocab

    sizes = (txt2pi.EMBEDDING, txt2pi.LARGE_RNN, txt2pi.SMALL_RNN, txt2pi.REPRESENTATION)
    model, count = Model(None, ACTIONS, SIDE, SIDE, Vocab(["pad", *vocabulary[1:]]), *sizes), len(observations["goal"])
    cells, (x, y) = torch.zeros(count, SIDE, SIDE, 1, 2, dtype=torch.int32), (observations["positions"] - 1).unbind(2)
    cells[torch.arange(count)[:, None], y, x, 0] = observations["names"]
    inputs = {"name": cells, "name_len": (cells > 0).sum(4).clamp(min=1), "valid": observations["valid"]}
    inputs["rel_pos"] = torch.zeros(count, SIDE, SIDE, 2)
    for theirs, name in (("wiki", "manual"), ("task", "goal"), ("inv", "inventory")):
        inputs |= {theirs: observations[name], f"{theirs}_len": (observations[name] > 0).sum(1).clamp(min=1)}

    def outputs():
        answer = model({name: each[None] for name, each in inputs.items()})
        return answer["policy_logits"], answer["baseline"]

    return model, outputs


def stepper(network, outputs):
    optimiser = torch.optim.Adam(network.parameters())

    def step():
        began = time.perf_counter()
        optimiser.zero_grad()
        logits, values = outputs()
        (logits.softmax(-1)[..., 0].mean() + values.square().mean()).backward()
        optimiser.step()
        return time.perf_counter() - began

    step()
    return step, sum(parameter.numel() for parameter in network.parameters() if parameter.grad is not None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, nargs="+", default=[32, 512])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    builders = {"rayworld": ours} | ({"original": original} if importlib.util.find_spec("rtfm") else {})
    for batch in arguments.batch:
        env = gymnasium.make_vec("rayworld/RTFM-v0", batch, size=SIDE + 2)
        observations = {name: torch.from_numpy(array) for name, array in env.reset(seed=0)[0].items()}
        steppers = {name: stepper(*build(observations, env.vocabulary)) for name, build in builders.items()}
        seconds = np.array([[step() for step, _ in steppers.values()] for _ in range(arguments.steps)])
        for (name, (_, parameters)), times in zip(steppers.items(), seconds.T, strict=True):
            print(f"batch {batch}, {name}: {statistics.median(times):.3f} s, {parameters:,} parameters trained")


if __name__ == "__main__":
    main()
