"""The files from which an exploration continues."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rayworld.base.errors import DamagedFileError
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, read_tensors, write_tensors
from rayworld.explore.jobs import ARCHIVE, ExploreJob

SNAPSHOT_SECONDS = 10.0


def furthest_archive(job: ExploreJob) -> tuple[Location, TensorFile] | None:
    """Among the run's own and its relatives', the one with the most steps within the budget, and its folder."""
    usable = []
    for folder in (job.folder, *job.relatives):
        if stored := read_snapshot(folder / ARCHIVE):
            usable += [(folder, stored)] if stored.about["tally"]["steps"] <= job.settings.steps else []
    return max(usable, key=lambda found: found[1].about["tally"]["steps"], default=None)


def read_snapshot(file: Location) -> TensorFile | None:
    try:
        return read_tensors(file) if file.exists() else None
    except DamagedFileError as error:
        raise DamagedFileError(f"{error}; delete it to go on without it") from None


class Snapshots:
    """Writes in the background, so that nobody waits for the storage. A failure is raised by the next call."""

    def __init__(self, file: Location, content: Callable[[], TensorFile]) -> None:
        self._file, self._content = file, content
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._due = time.monotonic() + SNAPSHOT_SECONDS

    def save_if_due(self) -> None:
        if self._writing and self._writing.done():
            self._finish()
        if not self._writing and (began := time.monotonic()) > self._due:
            self._writing = self._writer.submit(write_tensors, self._file, self._content())
            self._due = began + max(SNAPSHOT_SECONDS, 20 * (time.monotonic() - began))

    def save(self) -> None:
        self._finish()
        write_tensors(self._file, self._content())

    def _finish(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()
