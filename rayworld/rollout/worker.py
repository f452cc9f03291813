"""Doing rollout jobs. Nothing here needs Ray."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from rayworld.base.errors import StorageError
from rayworld.base.keys import fork, fork_range
from rayworld.base.plugins import import_plugins
from rayworld.data.dataset import Shard, read_episodes, shard_name, write_table
from rayworld.data.episodes import Episodes
from rayworld.data.tensors import read_tensors
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm.game import Game, game_of
from rayworld.envs.rtfm.solver import optimum
from rayworld.explore.jobs import ExportJob
from rayworld.rollout.fidelity import measure_fidelity
from rayworld.rollout.jobs import (
    AnyGame,
    CollectJob,
    EvaluateJob,
    FidelityJob,
    Job,
    OptimumJob,
    Played,
    Player,
    ShardJob,
    StoredEvaluateJob,
)
from rayworld.rollout.pixels.jobs import GuideJob, ProbeJob, ScoreJob
from rayworld.rollout.play import COLLECTION, FIDELITY, Policy, evaluation_keys, play
from rayworld.rollout.policies import agent_policy, collection_policy, oracle_policy, random_policy

_FIRST_BATCH = 64
_SIMULATIONS_AT_ONCE = 400_000  # Bounds the memory of a batch's search trees.


def run(job: Job) -> Played | dict[str, Any] | list[float]:
    match job:
        case CollectJob():
            return _fill(job, lambda: collect(job), is_enough=lambda stored: stored.frames >= job.frames)
        case StoredEvaluateJob():
            return _fill(job, lambda: evaluate(job), is_enough=lambda stored: len(stored) == len(job.episodes))
        case FidelityJob():
            keys = fork_range(fork(job.seed, FIDELITY), 0, job.episodes)
            return measure_fidelity(_agent(job.player), game_of(job.game), keys)._asdict()
        case OptimumJob():
            return _optimum(job)
        case ExportJob():
            from rayworld.explore.products import make_products  # Deferred: Reader's jobs need no emulator.

            return make_products(job.exploration)
        case ScoreJob():
            from rayworld.rollout.pixels.scoring import score

            return score(job)
        case GuideJob():
            from rayworld.rollout.pixels.marking import make_guide

            return make_guide(job)
        case ProbeJob():
            from rayworld.rollout.pixels.probing import probe

            return probe(job)


def collect(job: CollectJob) -> Episodes:
    """Exactly `job.frames` transitions, and the start of what a larger job would hold."""
    game, planning, key = _opened(job.game), _policy(job.player), fork(fork(job.seed, COLLECTION), job.index)
    labels = pa.array(["random", job.player.method])
    is_slow = job.player.weights or isinstance(game, OwnGame)
    largest = _FIRST_BATCH if is_slow else _SIMULATIONS_AT_ONCE // (job.player.search.simulations + 10)
    parts, played, frames = [], 0, 0
    while frames < job.frames:
        # Aiming short leaves little to throw away at the end.
        count = math.ceil(0.9 * (job.frames - frames) * played / frames) if played else min(_FIRST_BATCH, job.frames)
        count = min(count, largest)
        planned = np.diff(np.floor(np.arange(played, played + count + 1) * job.planned)) > 0
        policy = collection_policy(planning, planned)
        parts.append(play(game, fork_range(key, played, count), policy, labels.take(planned.astype(np.int8))))
        played, frames = played + count, frames + parts[-1].frames
    return Episodes.concatenate(parts).first(job.frames)


def evaluate(job: EvaluateJob) -> Episodes:
    keys = evaluation_keys(job.seed, job.episodes.start, len(job.episodes))
    return play(_opened(job.game), keys, _policy(job.player), pa.repeat(job.player.method, len(keys)))


def _opened(game: AnyGame) -> Game | OwnGame:
    return game if isinstance(game, OwnGame) else game_of(game)


def _policy(player: Player) -> Policy:
    import_plugins(player.plugins)
    if player.method == "random":
        return random_policy
    return oracle_policy(player.search) if player.method == "oracle" else agent_policy(_agent(player))


def _agent(player: Player) -> Any:
    from rayworld.reader.agent import restore_agent  # Deferred: collection with the oracle needs no torch.

    assert player.weights is not None
    import_plugins(player.plugins)
    return restore_agent(read_tensors(player.weights), **player.search.flat())


def _fill(job: ShardJob, produce: Callable[[], Episodes], *, is_enough: Callable[[Episodes], bool]) -> Played:
    """Play only if no earlier attempt or run has left a file that is whole and current."""
    for folder in (job.folder, *job.elsewhere):
        with suppress(StorageError):
            if is_enough(episodes := read_episodes(folder / shard_name(job.index), job.about)):
                break
    else:
        folder, episodes = None, produce()
    if folder != job.folder:
        write_table(job.file, episodes.table, job.about)
    shard = Shard(shard_name(job.index), episodes.frames, len(episodes))
    return Played(shard, int(episodes.won.sum()), float(episodes.rewards.sum(dtype=np.float64)))


def _optimum(job: OptimumJob) -> dict[str, Any]:
    with suppress(StorageError):
        return job.file.read_json(version=1)
    best = optimum(job.game.size, job.game.monsters)
    answer = {"optimum": best and best.win_rate, "optimum_exact": best and best.exact}
    if best and not best.exact:
        job.file.write_json(answer, version=1)
    return answer
