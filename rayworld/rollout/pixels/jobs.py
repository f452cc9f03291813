"""Work on pixel games for rollout actors. It can be described without importing torch or an emulator."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rayworld.data.storage import Location
from rayworld.dreamer.jobs import DreamJob
from rayworld.rollout.pixels.settings import CollectSettings, GameSettings

if TYPE_CHECKING:
    from rayworld.rollout.pixels.collector import Collector

SHARD_EPISODES = 25


@dataclass(frozen=True, kw_only=True)
class PlayJob:
    """Play for a learner, round after round."""

    env: str
    game: GameSettings
    collect: CollectSettings
    learner: DreamJob
    stream: tuple[int, ...] = ()  # Tells this actor's random numbers from those of all others in the run.

    def start(self) -> "Collector":
        from rayworld.rollout.pixels.collector import Collector

        return Collector(self)


@dataclass(frozen=True, kw_only=True)
class ScoreJob:
    """Play some of an evaluation's episodes. Every player gets the same deal in an episode of the same number."""

    env: str
    game: GameSettings
    seed: int
    episodes: range
    player: str  # "policy", "random", or "blind" for the archive's best actions.
    source: Location | None = None  # The policy's weights, or the archive's dataset.
    greedy: bool = False
    film: Location | None = None  # Where to put a GIF of the first of these episodes.

    def shards(self) -> list["ScoreJob"]:
        return [
            replace(self, episodes=self.episodes[first : first + SHARD_EPISODES], film=None if first else self.film)
            for first in range(0, len(self.episodes), SHARD_EPISODES)
        ]


@dataclass(frozen=True, kw_only=True)
class ProbeJob:
    """Measure a world model's open-loop predictions on a dataset that it never saw."""

    weights: Location
    dataset: Location
    film: Location


@dataclass(frozen=True, kw_only=True)
class GuideJob:
    """Mark the places on an archive's best trajectory."""

    env: str
    archive: Location
    image: tuple[int, ...]
    most_steps: int
    file: Location
