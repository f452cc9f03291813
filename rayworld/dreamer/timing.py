"""Timing a learner's updates, with batches drawn from a replay of random Atari-shaped episodes."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from rayworld.base.errors import InputError
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.dreamer.graphs import WARM_UP_CALLS
from rayworld.dreamer.learner import Learner
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch, Replay
from rayworld.dreamer.settings import ModelSettings, ReplaySettings, TrainSettings

ACTIONS, _ROWS = 18, 2_000
_MATRIX_SIDES = {"cpu": 2_048, "cuda": 8_192}


class Timing(NamedTuple):
    device: str
    path: str
    seconds: float  # An update.
    flops: float  # An update's, in products and convolutions.
    matrix_rate: float  # FLOP a second.


def time_updates(
    model: ModelSettings, train: TrainSettings, *, device: str, threads: int, seconds: float
) -> list[Timing]:
    """On a GPU, the accelerated path and then the eager one. 0 threads is torch's default."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device is cuda, and torch finds no GPU here")
    device = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
    torch.set_num_threads(threads := threads or torch.get_num_threads())
    name = torch.cuda.get_device_name() if device == "cuda" else f"CPU, {threads} thread{'s' * (threads > 1)}"
    matrix = torch.rand(_MATRIX_SIDES[device], _MATRIX_SIDES[device], device=device)
    rate = 2 * len(matrix) ** 3 / _mean_seconds(lambda: matrix @ matrix, device, seconds=min(seconds, 1), warm_up=1)
    eager = updater(model, replace(train, accelerated=False), device=device)
    with FlopCounterMode(display=False) as counter:
        eager()
    paths = {"eager": (eager, 0 if device == "cpu" else WARM_UP_CALLS)}
    if device == "cuda":
        paths = {"CUDA graph": (updater(model, train, device=device), WARM_UP_CALLS + 2), **paths}
    return [
        Timing(
            name, path, _mean_seconds(update, device, seconds=seconds, warm_up=calls), counter.get_total_flops(), rate
        )
        for path, (update, calls) in paths.items()
    ]


def updater(model: ModelSettings, train: TrainSettings, *, device: str) -> Callable[[], object]:
    rng, image = np.random.default_rng(0), (model.side, model.side, 1)
    frames, nothing = rng.integers(256, size=(_ROWS, *image), dtype=np.uint8), np.zeros(_ROWS, bool)
    actions = np.append(NO_ACTION, rng.integers(ACTIONS, size=_ROWS - 1)).astype(np.int16)
    replay = Replay(ReplaySettings(), train, image)
    replay.add(Recording(frames, actions, rng.random(_ROWS).round(), nothing, True, 0, actions[:0]))
    networks = Networks(model, image=image, actions=ACTIONS)
    networks.vision.adapt(torch.from_numpy(Batch.of(replay.windows(train.batch, rng)).image))
    learner = Learner(networks, train, device=device)
    return lambda: learner.update(Batch.of(replay.windows(train.batch, rng)))


def _mean_seconds(work: Callable[[], object], device: str, *, seconds: float, warm_up: int) -> float:
    def clock(calls: int) -> float:
        for _ in range(calls):
            work()
        torch.get_device_module(device).synchronize()
        return time.perf_counter()

    began, calls = clock(warm_up), 1
    while (now := clock(calls)) < began + seconds:
        began, calls = now, 2 * calls if now - began < seconds / 8 else int(calls * seconds / (now - began)) + 1
    return (now - began) / calls
