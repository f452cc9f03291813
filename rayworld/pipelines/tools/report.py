"""`rayworld report`: one page for any studies or runs."""

import dataclasses
import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rayworld.base.cores import on_all_cores
from rayworld.base.errors import DamagedFileError, InputError, brief
from rayworld.base.settings import Settings, setting
from rayworld.data.storage import Location
from rayworld.data.study import REPORT, RESULTS, RUNS, Results
from rayworld.pipelines.pipeline import Operand, Pipeline, Tool, Values
from rayworld.pipelines.tools.files import target, unused


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Settings):
    out: str = setting("", f"the .html file; by default {REPORT} in the folder, or a new file here for several")


class Report(Tool):
    name = "report"
    purpose = "Write one self-contained HTML page about studies or runs of any command, finished or not."
    settings = ReportSettings
    operands = (Operand("run", "the folder of a study, or of one of its runs", "+"),)

    def __init__(self, pipelines: Mapping[str, Pipeline]) -> None:
        self._pipelines = pipelines

    def run(self, stated: Values, *, run: list[str]) -> str:
        places = list(dict.fromkeys(Location.parse(each.removesuffix(RESULTS)) for each in run))
        studies = [_open(place) for place in places]
        file = places[0] / REPORT if len(places) == 1 else unused("report", "html")
        if "out" in stated:
            file = target("out", stated["out"], "html", "htm")

        from rayworld.report.page import page  # Deferred: --help needs no Jinja.

        file.write(page(on_all_cores(functools.partial(_chapter, self._pipelines), studies)))
        return f"The report is in {file}\n"


def _chapter(pipelines: Mapping[str, Pipeline], opened: tuple[Location, Results]) -> Any:
    from rayworld.pipelines.chapter import chapter_of  # Deferred: --help needs no matplotlib.

    study, results = opened
    try:
        return chapter_of(pipelines[results.command], study, results)
    except (KeyError, TypeError) as error:
        raise DamagedFileError(f"{study / RESULTS} is damaged: {brief(error)}") from None


def _open(place: Location) -> tuple[Location, Results]:
    if (place / RESULTS).exists():
        return place, Results.read(place)
    if place.is_local:
        place = Location(os.path.realpath(place.address))
    if place.parent.name == RUNS and ((study := place.parent.parent) / RESULTS).exists():
        results = Results.read(study)
        if runs := [run for run in (*results.runs, *results.superseded) if run["path"] == f"{RUNS}/{place.name}"]:
            return study, dataclasses.replace(results, runs=runs)
    cause = f"it has no {RESULTS}, and no study lists it" if place.exists() else "there is no such folder"
    raise InputError(f"{place} is neither a study nor a run: {cause}")
