"""What a timed feature is given, what it answers, and the clock."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rayworld.base.settings import Settings, setting
from rayworld.pipelines.wodid.settings import PRESETS

ROOMS = (6, 15)
"""The second has ten times the floor."""
Work = Callable[[], object]


@dataclass(frozen=True, kw_only=True)
class BenchSettings(Settings):
    seconds: float = setting(2.0, "to time each input for, at least", within=(0, 3_600))
    run: str = setting("", "a default run of Reader for act, evaluate, plan and report; without it, one is trained")
    preset: str = setting("paper", "the size of Dreamer", choices=PRESETS)
    device: str = setting("auto", "of the learners; auto is a GPU if there is one", choices=("auto", "cpu", "cuda"))
    sheeprl: str = setting("", "a PYTHONPATH that holds sheeprl and its older packages, to time it too")


class Figure(NamedTuple):
    what: str
    size: str
    seconds: float  # For one unit.
    unit: str = ""  # Shown as a rate. Without it, the time itself is shown.
    beside: tuple[str, float] | None = None  # A peer or a limit, and its seconds.
    has_memory: bool = True  # False for a stage of the figure before.


Feature = Callable[[BenchSettings, Path], Iterator[Figure]]
"""Takes a scratch folder too."""


def in_turns(seconds: float, *works: Work) -> list[float]:
    """The median time of each, after a call that compiles. Taking turns shares out the machine's changes of pace."""
    for work in works:
        work()
    times: list[list[float]] = [[] for _ in works]
    end = time.perf_counter() + seconds
    while not times[0] or time.perf_counter() < end:
        for work, taken in zip(works, times, strict=True):
            began = time.perf_counter()
            work()
            taken.append(time.perf_counter() - began)
    return list(map(statistics.median, times))
