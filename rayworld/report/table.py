"""A study's table: one row for each combination of settings, over its seeds."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from rayworld.base.escaping import visible
from rayworld.data.study import Record

Row = dict[str, Any]


def group_seeds(
    records: Sequence[Record], always_shown: Sequence[str], implying: Sequence[str] = ("method",)
) -> list[tuple[Row, list[Record]]]:
    """Runs that differ only in their seed, under the settings that tell them from the rest."""
    # What only those settings change needs no column.
    methods = [tuple(map(run["settings"].get, implying)) for run in records]
    varied = [
        name
        for name in records[0]["settings"]
        if name not in (*always_shown, "seed")
        and len(set(zip(methods, (run["settings"][name] for run in records), strict=True))) > len(set(methods))
    ]
    groups = defaultdict(list)
    for run in records:
        groups[tuple((name, run["settings"][name]) for name in (*always_shown, *varied))].append(run)
    return [({**dict(settings), "seeds": len(runs)}, runs) for settings, runs in groups.items()]


def as_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _as_cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _as_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return re.sub(r"^(?=[-=+@])", "'", visible(value)) if isinstance(value, str) else value


def short_number(value: float | None) -> str:
    if value is None:
        return ""
    return (
        f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 100 else f"{value:.{3 if abs(value) < 10 else 1}f}"
    )


def as_markdown(rows: Sequence[Row]) -> str:
    """Padded, so that it reads as well in a terminal."""
    lines = [list(rows[0]), *([_as_text(value) for value in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _as_text(value: object) -> str:
    return re.sub(r"[\\|`*_<>\[\]$&~]", r"\\\g<0>", visible(str(value)))
