"""A piece of work for a learner actor. It can be described without importing torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rayworld.data.storage import Location
from rayworld.reader.settings import ModelSettings, TrainSettings

if TYPE_CHECKING:
    from rayworld.reader.training import Training


@dataclass(frozen=True, kw_only=True)
class TrainJob:
    folder: Location  # Holds the checkpoints.
    relatives: tuple[Location, ...] = ()  # Other folders whose checkpoints may serve.
    weights: Location
    about: dict[str, Any]  # Stored with the weights.
    lineage: str  # Identifies all that training depends on but its number of updates.
    data: Location
    frames: int
    until: int  # The update to stop at; less than `train.updates` when more data is to come.
    model: ModelSettings
    train: TrainSettings
    seed: int
    gpu: bool
    spare_core: bool = False  # One beside `train.threads`, which would otherwise wait.

    def start(self) -> "Training":
        from rayworld.reader.training import Training

        return Training(self)
