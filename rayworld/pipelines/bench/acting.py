"""A warm `act(scene)`, beside the part of its time that the world model takes."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium

from rayworld.base.devices import use_one_thread
from rayworld.pipelines.bench.figures import ROOMS, BenchSettings, Figure
from rayworld.pipelines.loading import load_agent
from rayworld.reader.imagination import Imagination

_MOVES_A_SECOND = 400
"""A fixed and large number of moves is timed: some need little search and others much, and the median lies between."""


def act(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    use_one_thread()
    agent: Any = load_agent(settings.run)
    expand, in_model = Imagination.expand, [0.0]

    def clocked(*arguments: Any) -> Any:
        began, outcomes = time.perf_counter(), expand(*arguments)
        in_model[-1] += time.perf_counter() - began
        return outcomes

    for room in ROOMS:
        env: Any = gymnasium.make("rayworld/RTFM-v0", size=room, split="test")
        env.reset(seed=0)
        agent.act(env.unwrapped.scene())
        whole, in_model = [], []
        with mock.patch.object(Imagination, "expand", clocked):
            for _ in range(int(_MOVES_A_SECOND * settings.seconds) + 1):
                in_model.append(0.0)
                scene, began = env.unwrapped.scene(), time.perf_counter()
                action = agent.act(scene)
                whole.append(time.perf_counter() - began)
                if any(env.step(action)[2:4]):
                    env.reset()
        limit = ("limit: the model's answers alone", statistics.median(in_model))
        yield Figure("act", f"room {room}", statistics.median(whole), beside=limit)
