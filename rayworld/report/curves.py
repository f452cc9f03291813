"""TensorBoard curves. S3 cannot append, so every few seconds' points go into a small file of their own."""

import io
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c
from tensorboard.summary.writer.record_writer import RecordWriter

from rayworld.base.errors import DamagedFileError
from rayworld.data.storage import Location
from rayworld.data.study import CURVES
from rayworld.report.progress import Progress

FLUSH_SECONDS = 10.0
_PREFIX = "events.out.tfevents."
_NOT_LEARNING = ("evaluate/", "collect/", "train/updates")


class Reporter:
    """Passes a run's progress on to be shown, and adds it to the run's curves."""

    def __init__(self, study: Location, run: str, show: Callable[[Progress], None]) -> None:
        self._folder, self._show = study / CURVES / run, show
        self._latest = Progress("start")
        self._events: list[Event] = []
        self._flushed_at = time.monotonic()

    def waiting_for(self, needs: str) -> None:
        self._show(self._latest._replace(note=f"waiting for {needs}"))

    def __call__(self, progress: Progress) -> None:
        """A curve's steps are the frames, updates or episodes done."""
        self._latest = progress
        self._show(progress)
        if progress.metrics:
            unit = SummaryMetadata(summary_description=progress.unit)
            values = [
                Summary.Value(tag=f"{progress.stage}/{name}", simple_value=value, metadata=unit)
                for name, value in progress.metrics.items()
            ]
            self._events.append(Event(wall_time=time.time(), step=progress.done, summary=Summary(value=values)))
        if progress.done == progress.total or time.monotonic() > self._flushed_at + FLUSH_SECONDS:
            self._flush()

    def _flush(self) -> None:
        if self._events:
            content = io.BytesIO()
            writer = RecordWriter(content)
            for event in self._events:
                writer.write(event.SerializeToString())
            (self._folder / f"{_PREFIX}{time.time():.6f}").write(content.getvalue())
        self._events, self._flushed_at = [], time.monotonic()


def read_curves(study: Location, run: str) -> dict[tuple[str, str], NDArray[np.float64]]:
    """By name and unit of step, a row of steps and a row of values. Of repeated steps, the later counts."""
    folder, points = study / CURVES / run, defaultdict[tuple[str, str], dict[int, float]](dict)
    for name in sorted(name for name in folder.listing() if name.startswith(_PREFIX)):
        for event in _events(folder / name):
            for value in event.summary.value:
                if not value.tag.startswith(_NOT_LEARNING) and math.isfinite(value.simple_value):
                    points[value.tag, value.metadata.summary_description][event.step] = value.simple_value
    curves = {key: np.array(sorted(values.items())).T for key, values in points.items()}
    return {key: curve for key, curve in curves.items() if curve[1].any()}


def _events(file: Location) -> Iterator[Event]:
    """A record is its length, a checksum, the event and another checksum. TensorBoard's reader takes only paths."""
    content, at = file.read(), 0
    while at < len(content):
        length = int.from_bytes(content[at : at + 8], "little")
        event, at = content[at + 12 : at + 12 + length], at + 16 + length
        if content[at - 4 : at] != masked_crc32c(event).to_bytes(4, "little"):
            raise DamagedFileError(f"{file} is damaged")
        yield Event.FromString(event)
