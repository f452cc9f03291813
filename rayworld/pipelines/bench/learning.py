"""One update of each world model, beside the time of its arithmetic at the device's rate of matrix products."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from rayworld.base.errors import InputError, RayworldError
from rayworld.dreamer import learner as dreamer_learner
from rayworld.dreamer.graphs import WARM_UP_CALLS
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch
from rayworld.dreamer.settings import ModelSettings, TrainSettings
from rayworld.envs.rtfm.rules import ACTIONS
from rayworld.pipelines.bench.figures import BenchSettings, Figure, Work, in_turns
from rayworld.pipelines.bench.playing import collect_job
from rayworld.pipelines.bench.storing import ATARI_ACTIONS, random_replay
from rayworld.pipelines.reader import settings as reader_settings
from rayworld.pipelines.wodid.recipes import stacked_defaults
from rayworld.pipelines.wodid.settings import WodidSettings
from rayworld.reader import learner as reader_learner
from rayworld.rollout.worker import collect

_MATRIX_SIDES = {"cpu": 2_048, "cuda": 8_192}
_READERS = {
    "Reader, fast": ({}, 96),
    "Reader, paper": ({"preset": "paper"}, 51),
    "Transformer, paper": ({"preset": "paper", "method": "transformer"}, 51),
}
"""With the smaller batch: fast's own, and a tenth of the paper's."""


def reader_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    device, episodes = _device(settings), collect(collect_job(scratch, 20_000, 0.5))
    torch.set_num_threads(reader_settings.TrainSettings.threads)
    for name, (chosen, smaller) in _READERS.items():
        run = reader_settings.ReaderSettings.from_flat(reader_settings.stacked_defaults(chosen))
        for batch in (smaller, 10 * smaller):
            train = replace(run.train, batch=batch, reseeding=0)
            learner = reader_learner.Learner(run.model, train, actions=ACTIONS, seed=0, device=device)
            learner.study([episodes])
            yield _beside_arithmetic(settings, name, f"batch {batch}", learner.update, _operations(learner.update))


def dreamer_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    device, run = _device(settings), WodidSettings.from_flat(stacked_defaults({"preset": settings.preset}))
    for length in (max(run.train.length // 10, 2), run.train.length):
        train, name = replace(run.train, length=length), f"Dreamer, {settings.preset}"
        size, update = f"{train.batch} × {length}", _dreamer(run.model, replace(train, accelerated=False), device)
        operations = _operations(update)
        if device == "cuda":
            yield _beside_arithmetic(settings, f"{name}, eager", size, update, operations)
            update = _dreamer(run.model, train, device)
            for _ in range(WARM_UP_CALLS + 1):
                update()
        yield _beside_arithmetic(settings, name, size, update, operations)
        if settings.sheeprl:
            with _sheeprl(settings.sheeprl, train, device) as peer:
                ours, theirs = in_turns(settings.seconds, _finished(update, device), peer)
                yield Figure(f"update, {name}", size, ours, beside=("peer: sheeprl", theirs))


def _device(settings: BenchSettings) -> str:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device is cuda, and torch finds no GPU here")
    return "cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu"


def _dreamer(model: ModelSettings, train: TrainSettings, device: str) -> Work:
    rng, replay = np.random.default_rng(0), random_replay(train, model.side)
    networks = Networks(model, image=(model.side, model.side, 1), actions=ATARI_ACTIONS)
    networks.vision.adapt(torch.from_numpy(Batch.of(replay.windows(train.batch, rng)).image))
    learner = dreamer_learner.Learner(networks, train, device=device)
    return lambda: learner.update(Batch.of(replay.windows(train.batch, rng)))


def _operations(update: Work) -> int:
    """In torch's products and convolutions."""
    with FlopCounterMode(display=False) as counter:
        update()
    return counter.get_total_flops()


def _finished(work: Work, device: str) -> Work:
    return lambda: (work(), torch.get_device_module(device).synchronize())


def _beside_arithmetic(settings: BenchSettings, name: str, size: str, update: Work, operations: int) -> Figure:
    device = _device(settings)
    matrix = torch.rand(_MATRIX_SIDES[device], _MATRIX_SIDES[device], device=device)
    (product,) = in_turns(settings.seconds / 4, _finished(lambda: matrix @ matrix, device))
    (ours,) = in_turns(settings.seconds, _finished(update, device))
    limit = f"limit: {operations / 1e9:,.3g} GFLOP at the {device} matrix rate"
    return Figure(f"update, {name}", size, ours, beside=(limit, product * operations / (2 * len(matrix) ** 3)))


@contextmanager
def _sheeprl(path: str, train: TrainSettings, device: str) -> Iterator[Work]:
    script = [sys.executable, "-P", str(Path(__file__).with_name("sheeprl_updates.py"))]
    command = [*script, str(train.batch), str(train.length), device, str(torch.get_num_threads())]
    environment = os.environ | {"PYTHONPATH": path}
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as peer:

        def update() -> None:
            assert peer.stdin and peer.stdout
            peer.stdin.write(b"\n")
            if not peer.stdout.readline():
                raise RayworldError(f"sheeprl does not run with the PYTHONPATH {path}")

        yield update
