"""Training the model-free baseline, described without importing RLlib or torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rayworld.data.storage import Location
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.reader.settings import TrainSettings

if TYPE_CHECKING:
    from rayworld.runtime.impala import Impala


@dataclass(frozen=True, kw_only=True)
class ImpalaJob:
    folder: Location  # Holds the checkpoint, and then the weights.
    relatives: tuple[Location, ...]  # Other folders whose checkpoints may serve.
    about: dict[str, Any]  # Stored with the weights.
    lineage: str  # Identifies all that training depends on but its number of frames.
    game: GameSpec
    until: int  # Frames.
    train: TrainSettings
    spare_cores: int  # For actors that play. With none, the learner plays between its updates.
    seed: int
    gpu: bool

    def start(self) -> "Impala":
        from rayworld.runtime.impala import Impala

        return Impala(self)
