"""One Reader run: where its files are, and what each of them depends on.

A stage's files are tagged with a digest of all that decides them, the code included. A file with the right tag is
as good as a fresh one, whichever attempt or run wrote it, and a file with any other is never used.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rayworld.base.fingerprint import code_fingerprint, digest
from rayworld.data.storage import Location
from rayworld.data.study import DATASETS, WEIGHTS
from rayworld.pipelines.pipeline import Home
from rayworld.pipelines.reader.settings import PLUGGABLE, ReaderSettings
from rayworld.rollout.jobs import AnyGame


def _tag(settings: Mapping[str, Any], *leaving_out: str) -> str:
    kept = {name: value for name, value in settings.items() if not name.startswith(("preset", "eval_", *leaving_out))}
    return digest([kept, code_fingerprint()])


def lineage_of(settings: Mapping[str, Any]) -> str:
    if settings["method"] == "txt2pi":
        return _tag(settings, "search.", "train.updates", "frames")
    # In rounds, the search and the budget decide what is collected.
    return _tag(settings, "search.", "train.updates") if settings["collect.rounds"] == 1 else _tag(settings)


@dataclass(frozen=True, kw_only=True)
class ReaderRun(Home):
    settings: ReaderSettings
    game: AnyGame
    data: Location | None  # A dataset that the user gave.

    @property
    def lineage(self) -> str:
        return lineage_of(self.settings.flat())

    @property
    def weights_tag(self) -> str:
        return digest([self.lineage, self.settings.train.updates, self.settings.frames])

    @property
    def player_tag(self) -> str:
        return _tag(self.settings.flat())

    @property
    def plugins(self) -> tuple[str, ...]:
        return tuple(self.settings.flat()[name] for name in PLUGGABLE)

    @property
    def dataset_about(self) -> dict[str, Any]:
        collect = self.settings.collect
        about = {
            "game": self.game.describe(),
            "actions": len(self.game.moves),
            **collect.flat(),
            "code": code_fingerprint(),
        }
        about["seed"] = self.settings.seed if collect.seed < 0 else collect.seed
        return about if collect.rounds == 1 else {**about, "learner": self.lineage}

    @property
    def dataset(self) -> Location:
        """Runs that would collect the same episodes share a folder, whatever their budgets."""
        about = self.dataset_about
        return self.data or self.out / DATASETS / f"{self.game.variant}-seed{about['seed']}-{digest(about)[:8]}"

    def frames_by(self, rounds: int) -> int:
        return self.settings.frames * rounds // self.settings.collect.rounds

    def updates_by(self, rounds: int) -> int:
        return self.settings.train.updates * rounds // self.settings.collect.rounds

    def weights_after(self, rounds: int) -> Location:
        return self.folder / (WEIGHTS if rounds == self.settings.collect.rounds else f"rounds/{rounds}.safetensors")
