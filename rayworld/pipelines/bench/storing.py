"""Datasets, checkpoints and the replay, each beside moving the same bytes with no checks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rayworld.data.dataset import read_episodes, write_table
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, read_tensors, write_tensors
from rayworld.dreamer.replay import Batch, Replay
from rayworld.dreamer.settings import ReplaySettings, TrainSettings
from rayworld.pipelines.bench.figures import BenchSettings, Figure, in_turns
from rayworld.pipelines.bench.playing import collect_job
from rayworld.rollout.worker import collect

ATARI_ACTIONS = 18
_EPISODE_ROWS = 2_000


def datasets(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    file, bare = Location.parse(scratch / "checked.parquet"), Location.parse(scratch / "bare.parquet")
    for frames in (50_000, 500_000):
        table, size = collect(collect_job(scratch, frames, 0)).table, f"{frames:,} frames"

        def write_bare() -> None:
            pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd")
            bare.write(sink.getvalue())

        for verb, works in (
            ("write", (lambda: write_table(file, table, {}), write_bare)),
            ("read", (lambda: read_episodes(file, {}), lambda: pq.read_table(bare.address))),
        ):
            ours, limit = in_turns(settings.seconds, *works)
            yield Figure(f"dataset, {verb}", size, ours / frames, "frames", ("limit: bare pyarrow", limit / frames))


def checkpoints(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    file, bare = Location.parse(scratch / "checkpoint.safetensors"), Location.parse(scratch / "bytes")
    for megabytes in (25, 250):
        weights = np.random.default_rng(0).random((100, megabytes * 2_500), np.float32)
        content = TensorFile({f"layer{index}": layer for index, layer in enumerate(weights)}, {})
        for verb, works in (
            ("write", (lambda: write_tensors(file, content), lambda: bare.write(pa.py_buffer(weights)))),
            ("read", (lambda: read_tensors(file), bare.read)),
        ):
            ours, limit = in_turns(settings.seconds, *works)
            yield Figure(f"checkpoint, {verb}", f"{megabytes} MB", ours, beside=("limit: the bare bytes", limit))


def replay(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    train, rng, side = TrainSettings(length=50), np.random.default_rng(0), 64
    for episodes in (10, 100):
        filled, frames = random_replay(train, side, episodes), np.ones((episodes * _EPISODE_ROWS, side, side), np.uint8)
        ours, limit = in_turns(
            settings.seconds,
            lambda: Batch.of(filled.windows(train.batch, rng)),
            lambda: frames[
                np.arange(train.length)[:, None] + rng.integers(len(frames) - train.length, size=train.batch)
            ],
        )
        size = f"{train.batch} × {train.length} of {len(frames):,} frames"
        yield Figure("replay, sample", size, ours, beside=("limit: indexing an array in memory", limit))


def random_replay(train: TrainSettings, side: int, episodes: int = 1) -> Replay:
    rng, image, nothing = np.random.default_rng(0), (side, side, 1), np.zeros(_EPISODE_ROWS, bool)
    frames = rng.integers(256, size=(_EPISODE_ROWS, *image), dtype=np.uint8)
    actions = np.append(NO_ACTION, rng.integers(ATARI_ACTIONS, size=_EPISODE_ROWS - 1)).astype(np.int16)
    filled = Replay(ReplaySettings(), train, image)
    for _ in range(episodes):
        filled.add(Recording(frames, actions, rng.random(_EPISODE_ROWS).round(), nothing, True, 0, actions[:0]))
    return filled
