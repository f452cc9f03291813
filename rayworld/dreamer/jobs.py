"""A Dreamer's work for a learner actor, and what passes to and from it. None of this imports torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from rayworld.data.recordings import Recording
from rayworld.data.storage import Location
from rayworld.dreamer.settings import ModelSettings, ReplaySettings, TrainSettings

if TYPE_CHECKING:
    from rayworld.dreamer.training import Training

CHECKPOINT, GUIDE, REPLAY = "checkpoint.safetensors", "guide.safetensors", "replay"


@dataclass(frozen=True, kw_only=True)
class DreamJob:
    folder: Location
    relatives: tuple[Location, ...] = ()  # Folders of runs that differ only in their budget or their evaluation.
    about: dict[str, Any]  # Stored with the weights.
    archive: Location | None  # The dataset that fills the replay first. Without one, random play does.
    guide: Location | None = None  # The places on the archive's best trajectory.
    guide_steps: int = 0  # Spent on finding them, after the prefill.
    image: tuple[int, ...]
    actions: int
    prefill_steps: int
    steps: int  # The prefill's included.
    model: ModelSettings
    train: TrainSettings
    replay: ReplaySettings
    seed: int
    gpu: bool = False

    def updates_by(self, steps: int) -> int:
        """Pretraining is taken out of the total, so that arms with and without it make as many updates."""
        if steps < self.prefill_steps:
            return 0
        online, pretrain = self.steps - self.prefill_steps, self.train.pretrain
        spread = max(int(online / self.train.every) - pretrain, 0)
        return pretrain + spread * (steps - self.prefill_steps) // max(online, 1)

    def start(self) -> "Training":
        from rayworld.dreamer.training import Training

        return Training(self)


class Experience(NamedTuple):
    """One round of a rollout actor's play."""

    steps: int
    recordings: list[Recording]
    returns: list[float]  # Of the episodes that began with a true reset and ended in this round.


class Status(NamedTuple):
    steps: int
    updates: int
    metrics: dict[str, float]


class Briefing(NamedTuple):
    """What rollout actors need of the learner."""

    weights: Mapping[str, Any]
    score: float  # The mean return of the latest episodes.
