"""A study's folder, and its `results.json`."""

from dataclasses import dataclass, field
from typing import Any, Self

from rayworld.base.errors import DamagedFileError, InputError
from rayworld.data.storage import Location

VERSION = 1
RESULTS = "results.json"
REPORT = "report.html"
RUNS, DATASETS, ARCHIVES = "runs", "data", "archives"
WEIGHTS = "weights.safetensors"
EVALUATION = "evaluation"
CURVES = "tensorboard"
PENDING, RUNNING, FINISHED, FAILED, INTERRUPTED = "pending", "running", "finished", "failed", "interrupted"

Record = dict[str, Any]
"""A run's `path`, `settings`, `seed`, `status` and `seconds`, and what it measured."""


@dataclass
class Results:
    command: str
    code: str  # The fingerprint of the code that produced every run.
    axes: list[str] = field(default_factory=list)  # Settings that the study varies.
    runs: list[Record] = field(default_factory=list)
    superseded: list[Record] = field(default_factory=list)  # Overtaken by a larger budget; their files stay.
    invocations: list[Record] = field(default_factory=list)  # Each command that did any of the work.

    @classmethod
    def read(cls, study: Location) -> Self:
        record = (study / RESULTS).read_json(version=VERSION)
        try:
            results = cls(**record)
            if all({"path", "settings", "status", "seconds"} <= run.keys() for run in results.runs):
                return results
        except (TypeError, AttributeError):
            pass
        raise DamagedFileError(f"{study / RESULTS} is damaged, or was not written by rayworld")

    def write(self, study: Location) -> None:
        (study / RESULTS).write_json(vars(self), version=VERSION)


def find_weights(place: Location) -> Location:
    if place.address.endswith(".safetensors") and place.exists():
        return place
    return find_in_run(place, WEIGHTS, "trained agent")


def find_in_run(place: Location, file: str, what: str) -> Location:
    """A run's file, or that of the only run in a study that has one."""
    if (place / file).exists():
        return place / file
    if not (place / RESULTS).exists():
        cause = f"it has neither {file} nor {RESULTS}" if place.exists() else "there is no such folder"
        raise InputError(f"{place} holds no {what}: {cause}")
    paths = [run["path"] for run in Results.read(place).runs if (place / run["path"] / file).exists()]
    if len(paths) != 1:
        choices = f"; choose from: {', '.join(paths)}" if paths else ""
        raise InputError(f"the study {place} holds {len(paths)} {what}s{choices}")
    return place / paths[0] / file
