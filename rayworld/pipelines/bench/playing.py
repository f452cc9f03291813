"""Playing RTFM: the Gymnasium environments and collection, beside the original game if it is installed."""

import functools
import importlib.util
import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rayworld.data.storage import Location
from rayworld.envs.rtfm.spec import ACTIONS, GameSpec
from rayworld.pipelines.bench.figures import ROOMS, BenchSettings, Figure, Work, in_turns
from rayworld.rollout import worker
from rayworld.rollout.jobs import CollectJob, Player
from rayworld.rollout.settings import COLLECTING_ORACLE, CollectSettings

_ID, _STEPS, _VECTOR_CALLS = "rayworld/RTFM-v0", 200, 20


def environments(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    for room in ROOMS:
        play = _at_random(gymnasium.make(_ID, size=room), lambda answer: answer[2] or answer[3])
        yield _beside_original(settings, "env, single", f"room {room}", play, lambda: _STEPS, room)
    for count in (1_000, 10_000):
        yield _vector(settings, count)


def _vector(settings: BenchSettings, count: int) -> Figure:
    envs, actions, steps = gymnasium.make_vec(_ID, count), np.random.default_rng(0), []
    envs.reset(seed=0)

    def play() -> None:
        answers = (envs.step(actions.integers(ACTIONS, size=count)) for _ in range(_VECTOR_CALLS))
        steps.append(sum(count - (each[2] | each[3]).sum() for each in answers))  # A call after an ending only deals.

    return _beside_original(settings, "env, vector", f"{count:,} envs", play, lambda: np.mean(steps[1:]))


def collection(settings: BenchSettings, scratch: Path) -> Iterator[Figure]:
    indices = itertools.count()  # A file that is already there would not be played again.
    for what, planned in (("collect, random", 0), ("collect, half oracle", CollectSettings.planned)):
        for frames in (5_000, 50_000):
            job = functools.partial(collect_job, scratch, frames, planned)
            yield _beside_original(
                settings, what, f"{frames:,} frames", lambda: worker.run(job(next(indices))), lambda: frames
            )


def collect_job(scratch: Path, frames: int, planned: float, index: int = 0) -> CollectJob:
    player, folder = Player(method="oracle", search=COLLECTING_ORACLE), Location.parse(scratch / "collected")
    return CollectJob(
        folder=folder, about={}, index=index, game=GameSpec(), seed=0, player=player, frames=frames, planned=planned
    )


def _at_random(env: Any, is_over: Callable[[tuple], bool]) -> Work:
    env.reset()

    def play() -> None:
        for _ in range(_STEPS):
            if is_over(env.step(random.randrange(ACTIONS))):
                env.reset()

    return play


def _beside_original(
    settings: BenchSettings, what: str, size: str, work: Work, steps: Callable[[], Any], room: int = ROOMS[0]
) -> Figure:
    peers = [_original(room)] if importlib.util.find_spec("rtfm") else []
    ours, *theirs = in_turns(settings.seconds, work, *peers)
    beside = ("peer: the original game", theirs[0] / _STEPS) if theirs else None
    return Figure(what, size, ours / steps(), "steps", beside)


def _original(room: int) -> Work:
    from rtfm import featurizer, tasks

    features = featurizer.Concat([featurizer.Text(), featurizer.ValidMoves(), featurizer.RelativePosition()])
    env = tasks.GroupsSimpleNL(room_shape=(room, room), featurizer=features, shuffle_wiki=True)
    return _at_random(env, lambda answer: answer[2])
