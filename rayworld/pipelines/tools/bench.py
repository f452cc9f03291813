"""`rayworld bench`: every feature on a small input and a large one, beside a peer or a limit."""

import dataclasses
import sys
import tempfile
from pathlib import Path

from rayworld.base.errors import InputError, require_choice
from rayworld.data.storage import Location
from rayworld.data.study import RESULTS
from rayworld.pipelines.bench.commands import default_run
from rayworld.pipelines.bench.figures import BenchSettings, Figure
from rayworld.pipelines.bench.watching import watched
from rayworld.pipelines.pipeline import Operand, Tool, Values
from rayworld.pipelines.tools.saved import Saved
from rayworld.report.table import Row, as_markdown

FEATURES = {
    "env": "playing:environments",
    "collect": "playing:collection",
    "dataset": "storing:datasets",
    "checkpoint": "storing:checkpoints",
    "replay": "storing:replay",
    "reader-update": "learning:reader_updates",
    "dreamer-update": "learning:dreamer_updates",
    "txt2pi-update": "policies:txt2pi_updates",
    "return-update": "policies:return_updates",
    "search": "searching:search",
    "start": "commands:start",
    "explore": "commands:explore",
    "reader": "commands:reader",
    "act": "acting:act",
    "evaluate": "commands:evaluate",
    "plan": "commands:plan",
    "report": "commands:report",
}
_NEED_A_RUN = ("act", "evaluate", "plan", "report")


class Bench(Tool):
    name = "bench"
    purpose = "Time each feature on a small input and a ten times larger one, beside a peer or a limit."
    settings = BenchSettings
    operands = (Operand("feature", f"by default all, in about 20 minutes: {', '.join(FEATURES)}", "*"),)

    def run(self, stated: Values, *, feature: list[str]) -> str:
        for name in feature:
            require_choice("feature", name, list(FEATURES))
        settings, rows = _checked(BenchSettings.from_flat(stated)), []
        with tempfile.TemporaryDirectory(prefix="rayworld-bench-") as scratch:
            for name in [name for name in FEATURES if name in feature or not feature]:
                if name in _NEED_A_RUN and not settings.run:
                    settings = dataclasses.replace(settings, run=default_run(Path(scratch)))
                for figure, memory in watched(FEATURES[name], settings, Path(scratch)):
                    rows.append(row_of(figure, memory))
                    print(", ".join(filter(None, rows[-1].values())), file=sys.stderr)  # Outlasts a later failure.
        return as_markdown(rows)


def _checked(settings: BenchSettings) -> BenchSettings:
    if settings.sheeprl and settings.preset != "paper":
        raise InputError("sheeprl is timed at the published size, so it needs --preset paper")
    if not settings.run:
        return settings
    Saved.open(settings.run).require_rtfm("bench needs a run on that")
    if not (study := Location.parse(settings.run)).is_local or not (study / RESULTS).exists():
        raise InputError(f"--run must be a study's folder on this machine, got {study}")
    return dataclasses.replace(settings, run=study.address)


def row_of(figure: Figure, memory: int) -> Row:
    def shown(seconds: float) -> str:
        if figure.unit:
            return f"{_rounded(1 / seconds):,.0f} {figure.unit}/s"
        return f"{seconds:,.1f} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"

    row = {"feature": figure.what, "input": figure.size, "rayworld": shown(figure.seconds)}
    row |= {"memory": f"{memory / 1e9:.2f} GB" * figure.has_memory, "beside": "", "times as fast": ""}
    if figure.beside:
        name, seconds = figure.beside
        row |= {"beside": f"{name}, {shown(seconds)}", "times as fast": f"{_rounded(seconds / figure.seconds):,g}"}
    return row


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
