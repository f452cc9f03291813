"""One update of each world model."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from rayworld.base.errors import RayworldError
from rayworld.dreamer import learner as dreamer_learner
from rayworld.dreamer.graphs import WARM_UP_CALLS
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.replay import Batch
from rayworld.dreamer.settings import ModelSettings, TrainSettings
from rayworld.envs.rtfm.rules import ACTIONS
from rayworld.pipelines.bench.arithmetic import beside_arithmetic, device_of, finished, operations_of
from rayworld.pipelines.bench.figures import BenchSettings, Figure, Work, in_turns
from rayworld.pipelines.bench.playing import collect_job
from rayworld.pipelines.bench.storing import ATARI_ACTIONS, random_replay
from rayworld.pipelines.reader import settings as reader_settings
from rayworld.pipelines.wodid.recipes import stacked_defaults
from rayworld.pipelines.wodid.settings import WodidSettings
from rayworld.reader import learner as reader_learner
from rayworld.rollout.worker import collect

_READERS = {
    "Reader, fast": ({}, 96),
    "Reader, paper": ({"preset": "paper"}, 51),
    "Transformer, paper": ({"preset": "paper", "method": "transformer"}, 51),
}
"""With the smaller batch: fast's own, and a tenth of the paper's."""


def reader_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    device, episodes = device_of(settings), collect(collect_job(scratch, 20_000, 0.5))
    torch.set_num_threads(reader_settings.TrainSettings.threads)
    for name, (chosen, smaller) in _READERS.items():
        run = reader_settings.ReaderSettings.from_flat(reader_settings.stacked_defaults(chosen))
        for batch in (smaller, 10 * smaller):
            train = replace(run.train, batch=batch, reseeding=0)
            learner = reader_learner.Learner(run.model, train, actions=ACTIONS, seed=0, device=device)
            learner.study([episodes])
            yield beside_arithmetic(settings, name, f"batch {batch}", learner.update, operations_of(learner.update))


def dreamer_updates(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    device, run = device_of(settings), WodidSettings.from_flat(stacked_defaults({"preset": settings.preset}))
    for length in (max(run.train.length // 10, 2), run.train.length):
        train, name = replace(run.train, length=length), f"Dreamer, {settings.preset}"
        size, update = f"{train.batch} × {length}", _dreamer(run.model, replace(train, accelerated=False), device)
        operations = operations_of(update)
        if device == "cuda":
            yield beside_arithmetic(settings, f"{name}, eager", size, update, operations)
            update = _dreamer(run.model, train, device)
            for _ in range(WARM_UP_CALLS + 1):
                update()
        yield beside_arithmetic(settings, name, size, update, operations)
        if settings.sheeprl:
            with _sheeprl(settings.sheeprl, train, device) as peer:
                ours, theirs = in_turns(settings.seconds, finished(update, device), peer)
                yield Figure(f"update, {name}", size, ours, beside=("peer: sheeprl", theirs))


def _dreamer(model: ModelSettings, train: TrainSettings, device: str) -> Work:
    rng, replay = np.random.default_rng(0), random_replay(train, model.side)
    networks = Networks(model, image=(model.side, model.side, 1), actions=ATARI_ACTIONS)
    networks.vision.adapt(torch.from_numpy(Batch.of(replay.windows(train.batch, rng)).image))
    learner = dreamer_learner.Learner(networks, train, device=device)
    return lambda: learner.update(Batch.of(replay.windows(train.batch, rng)))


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
