"""Fitting a request into what a study's folder already holds.

Every combination of settings has a record and a folder of its own, and no run overwrites another. A run with a
larger budget takes the smaller one's place in the table only once it has finished.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from rayworld.base.errors import InputError, brief
from rayworld.base.fingerprint import code_fingerprint, digest
from rayworld.data.storage import Location
from rayworld.data.study import FINISHED, PENDING, REPORT, RESULTS, RUNS, Record, Results
from rayworld.pipelines.pipeline import Pipeline, Values
from rayworld.pipelines.request import Request
from rayworld.report.summary import CSV, MARKDOWN


def open_results(pipeline: Pipeline, out: Location) -> Results:
    if not (out / RESULTS).exists():
        if taken := [name for name in (REPORT, MARKDOWN, CSV) if (out / name).exists()]:
            raise InputError(f"{out} is not a study, and one there would overwrite its {taken[0]}; give another --out")
        return Results(pipeline.name, code_fingerprint())
    results = Results.read(out)
    if results.command != pipeline.name:
        raise InputError(f"{out} holds a study of the command {brief(results.command)}; give another --out")
    if results.code != code_fingerprint():
        raise InputError(
            f"{out} holds results from other rayworld code ({results.code}; this is {code_fingerprint()}). "
            "Give another --out; this one's datasets can still be read"
        )
    return results


def enrol(request: Request, results: Results) -> list[Record]:
    """The record of each requested run, which is added to the results if it is new."""
    pipeline, axes = request.pipeline, {*results.axes, *request.axes}
    axes.update(*(names for name, names in pipeline.governed.items() if name in axes))
    results.axes = sorted(axes)
    known = {digest(record["settings"]): record for record in (*results.runs, *results.superseded)}
    examples = {tuple(map(run["settings"].get, pipeline.implied)): run["settings"] for run in results.runs}
    families = _families(pipeline, results, results.runs)
    records = []
    for recipe in request.recipes:
        settings = recipe.settings.flat()
        record = known.get(digest(settings))
        if record is None and request.out_was_given:
            _refuse_other_settings(request, examples.values(), settings, axes)
            _refuse_lower_budget(request, families[_family(pipeline, results, settings)], settings)
        if record is None or not _is_whole(request, record):
            earlier = record or {"path": _path(pipeline, settings, request.axes), "seconds": 0}
            record = {"path": earlier["path"], **{name: settings[name] for name in pipeline.naming}}
            record |= {"status": PENDING, "seconds": earlier["seconds"], "settings": settings}
        records.append(record)
    asked = {record["path"]: record for record in records}
    results.runs = list(({record["path"]: record for record in results.runs} | asked).values())
    results.superseded = [record for record in results.superseded if record["path"] not in asked]
    return records


def supersede(pipeline: Pipeline, results: Results, requested: list[Record]) -> None:
    """Set aside the runs that a requested one has overtaken: smaller ones, and unfinished ones of any budget."""
    asked = {record["path"] for record in requested}
    families = _families(pipeline, results, [record for record in requested if record["status"] == FINISHED])

    def is_overtaken(record: Record) -> bool:
        return record["path"] not in asked and any(
            record["status"] != FINISHED or not _lowered(pipeline, record["settings"], newer["settings"])
            for newer in families[_family(pipeline, results, record["settings"])]
        )

    results.superseded += filter(is_overtaken, results.runs)
    results.runs = [record for record in results.runs if not is_overtaken(record)]


def _is_whole(request: Request, record: Record) -> bool:
    """Deleting a finished run's folder has it done again."""
    folder, files = request.out / record["path"], request.pipeline.files(record["settings"])
    return record["status"] == FINISHED and all((folder / file).exists() for file in files)


def _family(pipeline: Pipeline, results: Results, settings: Values) -> str:
    """Runs of one family differ only in budgets that the study does not compare."""
    return digest({name: settings[name] for name in settings if name in results.axes or name not in pipeline.budgets})


def _families(pipeline: Pipeline, results: Results, records: list[Record]) -> dict[str, list[Record]]:
    families = defaultdict(list)
    for record in records:
        families[_family(pipeline, results, record["settings"])].append(record)
    return families


def _lowered(pipeline: Pipeline, stored: Values, asked: Values) -> list[str]:
    return [name for name in pipeline.budgets if asked[name] < stored[name]]


def _refuse_lower_budget(request: Request, family: list[Record], asked: Values) -> None:
    for record in family:
        if record["status"] == FINISHED:
            _refuse(request.out, record["settings"], asked, _lowered(request.pipeline, record["settings"], asked))


def _refuse_other_settings(request: Request, examples: Iterable[Values], asked: Values, axes: set[str]) -> None:
    pipeline = request.pipeline
    for stored in examples:
        free = {*axes, *pipeline.free_axes, *pipeline.budgets}
        for name, defaults in pipeline.implied.items():
            if stored[name] != asked[name]:
                free.update(defaults[stored[name]], defaults[asked[name]])
        _refuse(
            request.out, stored, asked, [name for name in asked if name not in free and stored[name] != asked[name]]
        )


def _refuse(out: Location, stored: Values, asked: Values, conflicts: list[str]) -> None:
    if conflicts:
        causes = "; ".join(f"{name} is {brief(stored[name])} there and {brief(asked[name])} here" for name in conflicts)
        raise InputError(
            f"{out} holds a study with other settings: {causes}. Give another --out, or both values as a grid"
        )


def _path(pipeline: Pipeline, settings: Values, axes: list[str]) -> str:
    """Telling, short enough for any file system, and unlike any other run's."""
    varied = "-".join(f"{name}={settings[name]}" for name in axes if name not in pipeline.naming)
    words = [re.sub(r"[^\w.=-]", "_", text, flags=re.ASCII)[:60] for text in (pipeline.label(settings), varied) if text]
    return f"{RUNS}/{'-'.join(words)}-seed{settings['seed']}-{digest(settings)[:8]}"
