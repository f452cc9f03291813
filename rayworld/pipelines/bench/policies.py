"""One update of each model-free network: txt2π, beside the original's, and the policy that returns to cells."""

import importlib.util
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor

from rayworld.data.storage import Location
from rayworld.envs.rtfm.spec import ACTIONS
from rayworld.explore.jobs import ExploreJob, PolicyJob
from rayworld.explore.policy import SAMPLE
from rayworld.explore.settings import ExploreSettings
from rayworld.explore.training import MINIBATCH
from rayworld.pipelines.bench.arithmetic import beside_arithmetic, device_of, finished, operations_of
from rayworld.pipelines.bench.figures import BenchSettings, Figure, Work, in_turns
from rayworld.pipelines.bench.storing import ATARI_ACTIONS
from rayworld.reader.paper import txt2pi
from rayworld.reader.paper.policy import Policy

_FLOOR = 6
Observations = dict[str, Tensor]


def txt2pi_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    """Both get the same grids and texts. No text repeats, so ours gains nothing from reading each once."""
    torch.set_num_threads(1)
    device = device_of(settings)
    for batch in (51, 510):
        env: Any = gymnasium.make_vec("rayworld/RTFM-v0", batch, size=_FLOOR + 2)
        observations = {name: torch.from_numpy(array) for name, array in env.reset(seed=0)[0].items()}
        update = _ours({name: each.to(device) for name, each in observations.items()}, env.vocabulary[1:], device)
        yield beside_arithmetic(settings, "txt2π", f"batch {batch}", update, operations_of(update))
        if device == "cpu" and importlib.util.find_spec("rtfm"):
            ours, theirs = in_turns(
                settings.seconds, finished(update, device), _original(observations, env.vocabulary[1:])
            )
            yield Figure("update, txt2π", f"batch {batch}", ours, beside=("peer: the original", theirs))


def return_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    exploration = ExploreJob(settings=ExploreSettings(), folder=Location.parse(scratch / "policy"))
    training = PolicyJob(exploration=exploration, actions=ATARI_ACTIONS, gpu=device_of(settings) == "cuda").start()
    for batch in (2 * MINIBATCH, 20 * MINIBATCH):
        samples, random = np.zeros(batch, SAMPLE), np.random.default_rng(0)
        samples["views"] = random.integers(256, size=samples["views"].shape)
        samples["marks"] = random.integers(2**31, size=samples["marks"].shape)

        def update() -> None:
            training.update(samples, batch // 2)

        yield beside_arithmetic(settings, "returning policy", f"batch {batch:,}", update, operations_of(update))


def _ours(observations: Observations, vocabulary: list[str], device: str) -> Work:
    policy = Policy(vocabulary, ACTIONS).to(device)

    def outputs() -> tuple[Tensor, Tensor]:
        features = policy.observe(observations, _FLOOR + 2)
        return policy.actor(features), policy.critic(features)

    return _update(policy, outputs)


def _original(observations: Observations, vocabulary: list[str]) -> Work:
    from model.paper_txt2pi import Model
    from vocab import Vocab

    sizes = (txt2pi.EMBEDDING, txt2pi.LARGE_RNN, txt2pi.SMALL_RNN, txt2pi.REPRESENTATION)
    model, count = Model(None, ACTIONS, _FLOOR, _FLOOR, Vocab(["pad", *vocabulary]), *sizes), len(observations["goal"])
    cells, (x, y) = (
        torch.zeros(count, _FLOOR, _FLOOR, 1, 2, dtype=torch.int32),
        (observations["positions"] - 1).unbind(2),
    )
    cells[torch.arange(count)[:, None], y, x, 0] = observations["names"]
    inputs = {"name": cells, "name_len": (cells > 0).sum(4).clamp(min=1), "valid": observations["valid"]}
    inputs["rel_pos"] = torch.zeros(count, _FLOOR, _FLOOR, 2)
    for theirs, name in (("wiki", "manual"), ("task", "goal"), ("inv", "inventory")):
        inputs |= {theirs: observations[name], f"{theirs}_len": (observations[name] > 0).sum(1).clamp(min=1)}

    def outputs() -> tuple[Tensor, Tensor]:
        answer = model({name: each[None] for name, each in inputs.items()})
        return answer["policy_logits"], answer["baseline"]

    return _update(model, outputs)


def _update(network: torch.nn.Module, outputs: Callable[[], tuple[Tensor, Tensor]]) -> Work:
    """With a stand-in for IMPALA's loss, which needs Ray and costs little."""
    optimiser = torch.optim.Adam(network.parameters())

    def update() -> None:
        optimiser.zero_grad()
        logits, values = outputs()
        (logits.softmax(-1)[..., 0].mean() + values.square().mean()).backward()
        optimiser.step()

    return update
