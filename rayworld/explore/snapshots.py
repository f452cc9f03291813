"""The files from which an exploration continues."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from rayworld.base.pacing import Pace
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, read_if_present, write_tensors
from rayworld.explore.jobs import ARCHIVE, ExploreJob

SNAPSHOT_SECONDS = 10.0


def furthest_archive(job: ExploreJob) -> tuple[Location, TensorFile] | None:
    """Among the run's own and its relatives', the one with the most steps within the budget, and its folder."""
    usable = []
    for folder in (job.folder, *job.relatives):
        if stored := read_if_present(folder / ARCHIVE):
            usable += [(folder, stored)] if stored.about["tally"]["steps"] <= job.settings.steps else []
    return max(usable, key=lambda found: found[1].about["tally"]["steps"], default=None)


class Snapshots:
    """Writes in the background, so that nobody waits for the storage. A failure is raised by the next call."""

    def __init__(self, file: Location, content: Callable[[], TensorFile]) -> None:
        self._file, self._content = file, content
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._pace = Pace(SNAPSHOT_SECONDS)

    def save_if_due(self) -> None:
        if self._writing and self._writing.done():
            self._finish()
        if not self._writing and self._pace.is_due:
            with self._pace.saving():
                self._writing = self._writer.submit(write_tensors, self._file, self._content())

    def save(self) -> None:
        self._finish()
        write_tensors(self._file, self._content())

    def _finish(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()
