"""Timing a feature in a process of its own, so that its memory can be told from the others'."""

import multiprocessing
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from rayworld.base.errors import RayworldError
from rayworld.pipelines.bench.figures import BenchSettings, Feature, Figure

_SAMPLE_SECONDS = 1.0  # Reading the maps of Ray's processes takes a few hundredths of that.


def memory_of(root: psutil.Process) -> int:
    """With its descendants. On Linux a shared page counts once; elsewhere it is left out."""
    total = 0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
    return total


def watched(feature: str, settings: BenchSettings, scratch: Path) -> Iterator[tuple[Figure, int]]:
    """Each figure of a MODULE:FUNCTION, with the most bytes seen in use meanwhile, a peer's included."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=_serve, args=(feature, settings, scratch, theirs))).start()
    theirs.close()
    try:
        while True:
            samples = []
            while not ours.poll(_SAMPLE_SECONDS):
                samples.append(memory_of(psutil.Process(process.pid)))
            if (answer := ours.recv()) is None:
                return
            if isinstance(answer, RayworldError):
                raise answer
            yield answer, max([*samples, memory_of(psutil.Process(process.pid))])
            ours.send(None)
    except EOFError:
        raise RayworldError(f"the process that times {feature} has died") from None
    finally:
        ours.close()
        process.join()


def _serve(name: str, settings: BenchSettings, scratch: Path, pipe: Connection) -> None:
    with suppress(KeyboardInterrupt, BrokenPipeError, EOFError):
        feature: Feature = pkgutil.resolve_name(f"{__package__}.{name}")
        try:
            for figure in feature(settings, scratch):
                pipe.send(figure)
                pipe.recv()  # Its memory has been read.
            pipe.send(None)
        except RayworldError as error:
            pipe.send(error)
