"""The stage that fills a run's dataset."""

import dataclasses
import functools
from collections import defaultdict
from contextlib import suppress

from rayworld.base.errors import DamagedFileError, InputError
from rayworld.data.dataset import Dataset, Shard
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.report.progress import Display, Progress
from rayworld.rollout.jobs import CollectJob, Player
from rayworld.rollout.settings import COLLECTING_ORACLE
from rayworld.runtime.actors import Site
from rayworld.runtime.cluster import Capacity
from rayworld.runtime.stages import Crew, whole_crew

ORACLE_SHARD_FRAMES = 50_000
AGENT_SHARD_FRAMES = 2_000


def collect(run: ReaderRun, crew: Crew, rounds: int = 1, *, verify: bool = False) -> None:
    """Fill the dataset up to the end of that many rounds. With `verify`, listed files are read, and mended too."""
    jobs, shards, total = jobs_for(run, rounds), dict(enumerate(_listed(run))), run.settings.frames
    files = () if verify else run.dataset.listing()
    lacking = [
        job
        for job in jobs
        if not (shard := shards.get(job.index)) or shard.frames < job.frames or shard.file not in files
    ]
    if not lacking:
        return
    done, wins, episodes = run.frames_by(rounds) - sum(job.frames for job in lacking), 0, 0
    crew.tell(Progress("collect", done, total, "frames"))
    for index, played in crew.rollouts("collect", lacking):
        shards[lacking[index].index] = played.shard
        done, wins, episodes = done + lacking[index].frames, wins + played.wins, episodes + played.shard.episodes
        crew.tell(Progress("collect", done, total, "frames", {"win_rate": wins / episodes}))
    Dataset(run.dataset, run.dataset_about, tuple(shards[index] for index in sorted(shards))).save()


def collect_shared(runs: list[ReaderRun], site: Site, capacity: Capacity, display: Display) -> None:
    """Build each dataset that several runs need, once, with every core."""
    users = defaultdict(list)
    for run in runs:
        if not run.data:
            users[run.dataset].append(run)
    for folder, sharing in users.items():
        if len(sharing) > 1:
            with whole_crew(f"data-{folder.name}", site, capacity, display) as crew:
                collect(max(sharing, key=lambda run: run.settings.frames), crew)


def _listed(run: ReaderRun) -> tuple[Shard, ...]:
    with suppress(DamagedFileError, InputError):
        return Dataset.open(run.dataset).shards
    return ()


def jobs_for(run: ReaderRun, rounds: int) -> list[CollectJob]:
    about, planned = run.dataset_about, run.settings.collect.planned
    job = functools.partial(CollectJob, folder=run.dataset, about=about, game=run.game, seed=about["seed"])
    jobs: list[CollectJob] = []
    for earlier in range(rounds):
        player, end = _player(run, earlier), run.frames_by(earlier + 1)
        step = AGENT_SHARD_FRAMES if player.weights else ORACLE_SHARD_FRAMES
        for first in range(run.frames_by(earlier), end, step):
            jobs.append(job(index=len(jobs), player=player, frames=min(step, end - first), planned=planned))
    return jobs


def _player(run: ReaderRun, earlier_rounds: int) -> Player:
    collect = run.settings.collect
    if collect.rounds == 1 and not run.settings.env:
        return Player(method="oracle", search=dataclasses.replace(COLLECTING_ORACLE, simulations=collect.simulations))
    if earlier_rounds == 0:
        return Player(method="random", search=COLLECTING_ORACLE)
    search = dataclasses.replace(run.settings.search, simulations=collect.simulations)
    return Player(
        method=run.settings.method, search=search, weights=run.weights_after(earlier_rounds), plugins=run.plugins
    )
