"""Pieces of work for rollout actors. A job decides its episodes, whoever plays it and however often."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from rayworld.data.dataset import Shard, shard_name
from rayworld.data.storage import Location
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.explore.jobs import ExportJob
from rayworld.rollout.pixels.jobs import GuideJob, ProbeJob, ScoreJob
from rayworld.search.settings import SearchSettings

AnyGame = GameSpec | OwnGame
SHARD_EPISODES = 25  # More side by side is slower: their graphs outgrow the processor's cache.


@dataclass(frozen=True, kw_only=True)
class Player:
    method: str  # "random", "oracle", or one that has weights
    search: SearchSettings
    weights: Location | None = None
    plugins: tuple[str, ...] = ()  # As the user named them; those in a file of weights are never imported.


@dataclass(frozen=True, kw_only=True)
class ShardJob:
    """Fill one file of a dataset."""

    folder: Location
    about: dict[str, Any]  # A file with another description is out of date, and is replaced.
    elsewhere: tuple[Location, ...] = ()  # Other folders that may already hold this file.
    index: int
    game: AnyGame
    seed: int
    player: Player

    @property
    def file(self) -> Location:
        return self.folder / shard_name(self.index)


@dataclass(frozen=True, kw_only=True)
class CollectJob(ShardJob):
    frames: int
    planned: float  # The player's share of the episodes; the rest are random.


@dataclass(frozen=True, kw_only=True)
class EvaluateJob:
    game: AnyGame
    seed: int
    player: Player
    episodes: range


@dataclass(frozen=True, kw_only=True)
class StoredEvaluateJob(EvaluateJob, ShardJob):
    """Its episodes are kept."""


@dataclass(frozen=True, kw_only=True)
class FidelityJob:
    game: GameSpec
    seed: int
    player: Player
    episodes: int


@dataclass(frozen=True, kw_only=True)
class OptimumJob:
    game: GameSpec
    file: Location  # Keeps the answer for the study's other runs.


Job = CollectJob | StoredEvaluateJob | FidelityJob | OptimumJob | ExportJob | ScoreJob | ProbeJob | GuideJob


class Played(NamedTuple):
    shard: Shard
    wins: int
    reward: float  # In all.
