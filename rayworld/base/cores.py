"""This machine's cores, for commands that run without Ray."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import psutil

_JOBS_A_PROCESS = 4  # With fewer, starting it costs more than it saves.


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1


def on_all_cores(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    processes = min(usable_cores(), len(jobs) // _JOBS_A_PROCESS)
    if processes < 2:
        return list(map(function, jobs))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, jobs))
