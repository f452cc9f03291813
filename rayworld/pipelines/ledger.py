"""Keeping a study's results and tables up to date."""

from dataclasses import dataclass

from rayworld.base.errors import StorageError
from rayworld.data.storage import Location
from rayworld.data.study import FINISHED, INTERRUPTED, RUNNING, Record, Results
from rayworld.pipelines.pipeline import Pipeline
from rayworld.pipelines.resume import supersede
from rayworld.report.summary import Summary, write_tables


@dataclass(frozen=True)
class Ledger:
    """A study's results, which may be saved only while its lock is held."""

    pipeline: Pipeline
    out: Location
    lock: Location
    results: Results
    requested: list[Record]

    def save(self) -> None:
        if not self.lock.exists():
            raise StorageError(f"the lock on {self.out} is gone: another command took over, or the folder was deleted")
        self.results.write(self.out)

    def close(self) -> None:
        for record in self.results.runs:
            if record["status"] == RUNNING:
                record["status"] = INTERRUPTED
        supersede(self.pipeline, self.results, self.requested)
        self.save()
        write_tables(self.out, self.summary())

    def summary(self) -> Summary | None:
        finished = [record for record in self.results.runs if record["status"] == FINISHED]
        return self.pipeline.summary(self.out, finished, self.requested) if finished else None
