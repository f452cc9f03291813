"""Whole commands, from the start of their process to its end."""

import functools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium
import numpy as np

from rayworld.base.cores import usable_cores
from rayworld.base.errors import RayworldError
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.pipelines.bench.figures import ROOMS, BenchSettings, Figure, Work, in_turns
from rayworld.pipelines.reader.settings import ReaderSettings

_RAYWORLD = ("-m", "rayworld.launch")
_BARE_RAY = (
    "from rayworld.runtime.cluster import connect, ray\nwith connect(0): ray.get(ray.remote(lambda: 0).remote())"
)
_TICKS_A_STEP = 4


def _python(scratch: Path, *arguments: object, **variables: str) -> Work:
    def run() -> None:
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=scratch, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode:
            raise RayworldError(f"a timed command failed: {done.stderr.strip()}")

    return run


def _once(work: Work) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _reader(scratch: Path, frames: int, **variables: str) -> Work:
    return _python(scratch, *_RAYWORLD, "reader", "--frames", frames, "--out", f"reader-{frames}", **variables)


def default_run(scratch: Path) -> str:
    """Trained now, unless `reader` has done that."""
    _reader(scratch, ReaderSettings.frames)()
    return str(scratch / f"reader-{ReaderSettings.frames}")


def start(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    ours, limit = in_turns(
        settings.seconds, _python(scratch, *_RAYWORLD, "--help"), _python(scratch, "-c", "import gymnasium, pyarrow.fs")
    )
    yield Figure("start, --help", "", ours, beside=("limit: importing Gymnasium and pyarrow", limit))
    for trials in (1, 10):
        study = ("reader", "--method", "random", "--eval-episodes", 1, "--out", f"trials-{trials}", "--seed")
        ours = _once(_python(scratch, *_RAYWORLD, *study, *range(trials)))
        limit = _once(_python(scratch, "-c", _BARE_RAY))
        yield Figure("start, idle runs", f"{trials}", ours, beside=("limit: Ray with one empty task", limit))


def reader(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    frames, kernels = ReaderSettings.frames, str(scratch / "kernels")
    first_use = _python(scratch, *_RAYWORLD, "reader", "--out", "first-use", NUMBA_CACHE_DIR=kernels)
    yield Figure("reader, on first use", f"{frames:,} frames", _once(first_use))
    for each in (frames, 10 * frames):
        yield Figure("reader", f"{each:,} frames", _once(_reader(scratch, each, NUMBA_CACHE_DIR=kernels)))


def evaluate(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    command = functools.partial(_python, scratch, *_RAYWORLD, "evaluate", settings.run, "--eval-episodes")
    command(1)()
    for episodes in (200, 2_000):
        yield Figure("evaluate", f"{episodes:,} episodes", _once(command(episodes)))


def plan(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    imports, what_if = _python(scratch, "-c", "import torch, numba"), ("--goal", "hunt the star alliance")
    for what, flags in (("plan", ()), ("plan, a pair in a picture", (*what_if, "--out", "plan.png"))):
        for room in ROOMS:
            command = _python(scratch, *_RAYWORLD, "plan", settings.run, "--size", room, *flags)
            ours, limit = in_turns(settings.seconds, command, imports)
            yield Figure(what, f"room {room}", ours, beside=("limit: importing torch and numba", limit))


def report(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    run, imports = settings.run, _python(scratch, "-c", "import gymnasium, pyarrow.parquet, matplotlib.figure")
    copies = [shutil.copytree(run, scratch / f"copy-{n}", ignore=shutil.ignore_patterns("data")) for n in range(10)]
    for studies in (copies[:1], copies):
        ours, limit = _once(_python(scratch, *_RAYWORLD, "report", *studies, "--out", "report.html")), _once(imports)
        yield Figure("report", f"{len(studies)} × a study", ours, beside=("limit: importing its libraries", limit))


def explore(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    _python(scratch, *_RAYWORLD, "explore", "--steps", 3_000, "--export.steps", 100, "--out", "explore-to-compile")()
    for steps in (20_000, 200_000):
        out, cores = scratch / f"explore-{steps}", usable_cores()
        _python(scratch, *_RAYWORLD, "explore", "--steps", steps, "--export.steps", steps // 10, "--out", out)()
        (run,) = Results.read(Location.parse(out)).runs
        bare = _bare_step(run["env"], settings.seconds)
        on_all = (f"limit: the bare emulator on {cores} cores", bare / cores)
        yield Figure(
            "explore", f"{steps:,} steps, {run['cells']:,} cells", 1 / run["steps_per_second"], "steps", on_all
        )
        replayed = run["export_seconds"] / run["replayed_steps"]
        yield Figure(
            "export", f"{steps // 10:,} steps", replayed, "steps", ("limit: the bare emulator", bare), has_memory=False
        )


def _bare_step(env_id: str, seconds: float) -> float:
    """At random, with no frames read."""
    ale = gymnasium.make(f"ale_py:{env_id}", repeat_action_probability=0.0).unwrapped.ale  # type: ignore[attr-defined]
    ticks = np.random.default_rng(0).choice(ale.getMinimalActionSet(), 200).repeat(_TICKS_A_STEP).tolist()
    beginning = ale.cloneState()
    (taken,) = in_turns(seconds, lambda: (ale.restoreState(beginning), *map(ale.act, ticks)))
    return taken * _TICKS_A_STEP / len(ticks)
