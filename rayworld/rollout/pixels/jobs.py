"""Work on pixel games for rollout actors. It can be described without importing torch or an emulator."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rayworld.data.storage import Location
from rayworld.dreamer.jobs import DreamJob
from rayworld.rollout.pixels.settings import CollectSettings, GameSettings

if TYPE_CHECKING:
    from rayworld.rollout.pixels.collector import Collector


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
    """Play some of an evaluation's episodes. Each depends on the seed and its number alone."""

    env: str
    game: GameSettings
    seed: int
    episodes: range
    player: str  # "policy", "random", or "blind" for the archive's best actions.
    source: Location | None = None  # The policy's weights, or the archive's dataset.
    greedy: bool = False
    film: Location | None = None  # Where to put a GIF of the first of these episodes.


@dataclass(frozen=True, kw_only=True)
class ProbeJob:
    """Measure a world model's open-loop predictions on a dataset that it never saw."""

    weights: Location
    dataset: Location
    film: Location
