"""How often to save."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_WORK_TO_SAVING = 20


class Pace:
    """Every so many seconds; but however large the file or slow the storage, for a twentieth of the time at most."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._due = seconds, time.monotonic() + seconds

    @property
    def is_due(self) -> bool:
        return time.monotonic() > self._due

    @contextmanager
    def saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        now = time.monotonic()
        self._due = now + max(self._seconds, _WORK_TO_SAVING * (now - began))
