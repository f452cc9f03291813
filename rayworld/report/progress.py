"""Live progress: bars on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Mapping
from typing import NamedTuple, Self

from rich import progress as bars
from rich.console import Console
from rich.table import Column

from rayworld.base.escaping import visible_lines

LINE_SECONDS = 10.0
"""Between plain lines, however many runs there are."""


class Progress(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0
    unit: str = ""
    metrics: Mapping[str, float] = {}
    note: str = ""  # What the stage is waiting for.

    @property
    def fraction(self) -> str:
        return self.note or (f"{self.done:,}/{self.total:,} {self.unit}" if self.total else "")

    def __str__(self) -> str:
        metrics = (
            f"{name.replace('_', ' ')} {value:{',' if isinstance(value, int) else '.3f'}}"
            for name, value in self.metrics.items()
        )
        return self.note or ", ".join([self.fraction, *metrics])


class Display:
    def __init__(self) -> None:
        self.console = Console(markup=False, highlight=False, emoji=False)
        # The text takes what width is left, and loses its end on a narrow terminal.
        text = bars.TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True))
        columns = (bars.BarColumn(bar_width=10), bars.TimeElapsedColumn(), text)
        self._bars = bars.Progress(*columns, console=self.console, expand=True, transient=True, refresh_per_second=2)
        self._live = self.console.is_terminal and not self.console.is_dumb_terminal
        self._tasks: dict[str, tuple[str, bars.TaskID]] = {}
        self._next_line: dict[str, float] = {}

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    def say(self, text: str) -> None:
        self.console.print(visible_lines(text), soft_wrap=True)

    def show(self, run: str, progress: Progress) -> None:
        """The end of a stage, and any wait, always gets a line."""
        is_new = self._tasks.get(run, ("",))[0] != progress.stage
        if is_new:
            self.close(run)
            self._tasks[run] = progress.stage, self._bars.add_task(run)
        line = f"{run} {progress.stage}: {progress}"
        self._bars.update(self._tasks[run][1], description=line, completed=progress.done, total=progress.total or None)
        is_due = not self._live and (is_new or time.monotonic() > self._next_line[run])
        if is_due or progress.note or progress.done == progress.total:
            self.say(f"{time.strftime('%H:%M:%S')} {line}")
            self._next_line[run] = time.monotonic() + LINE_SECONDS * len(self._tasks)

    def close(self, run: str) -> None:
        if run in self._tasks:
            self._bars.remove_task(self._tasks.pop(run)[1])
