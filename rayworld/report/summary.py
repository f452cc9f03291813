"""What a study says, and writes beside its results, as it ends."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rayworld.data.storage import Location
from rayworld.data.study import CURVES, FINISHED, REPORT, RESULTS, RUNS, Record
from rayworld.report.table import Row, as_csv, as_markdown

MARKDOWN, CSV = "table.md", "table.csv"


class Summary(NamedTuple):
    rows: list[Row]  # For programs.
    shown: list[Row]  # The same, for people.
    remarks: list[str]
    places: Mapping[str, object]  # Where to find what the runs made.
    pictures: Mapping[str, Callable[[], bytes]] = {}  # Of the whole study, by file name.


def write_tables(out: Location, summary: Summary | None) -> None:
    if summary:
        (out / MARKDOWN).write(as_markdown(summary.shown).encode())
        (out / CSV).write(as_csv(summary.rows).encode())
        for name, draw in summary.pictures.items():
            (out / name).write(draw())
    else:
        (out / MARKDOWN).delete()
        (out / CSV).delete()


def run_folder(out: Location, requested: Sequence[Record]) -> Location:
    """The one run's folder, or a pattern for several."""
    return out / (requested[0]["path"] if len(requested) == 1 else f"{RUNS}/RUN")


def closing_words(
    out: Location, summary: Summary | None, records: Sequence[Record], requested: Sequence[Record], seconds: float
) -> str:
    """`records` is the whole study, and `requested` the runs that this command asked for."""
    if not summary:
        return "No run has finished."
    lines = ["", as_markdown(summary.shown), *summary.remarks]
    if others := [record["path"] for record in records if record["status"] != FINISHED and record not in requested]:
        lines.append(f"Unfinished from earlier commands, and not in the table: {', '.join(others)}")
    places = {
        "report": out / REPORT,
        "results": f"{out / RESULTS}, with {MARKDOWN} and {CSV}",
        **summary.places,
        "curves": f"tensorboard --logdir {shlex.quote(str(out / CURVES))}",
    }
    return "\n".join([*lines, f"Took {seconds:,.0f} s", *(f"  {name:9}{place}" for name, place in places.items())])
