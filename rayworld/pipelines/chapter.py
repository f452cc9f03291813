"""What a report says of a study of any command, finished or not."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from rayworld.base.errors import RayworldError
from rayworld.data.storage import Location
from rayworld.data.study import FINISHED, RUNS, Record, Results
from rayworld.pipelines.pipeline import Pipeline
from rayworld.report.curves import read_curves
from rayworld.report.page import Chapter, Picture, Table
from rayworld.report.pictures import curve_panels
from rayworld.report.published import published
from rayworld.report.spread import Estimate, interquartile_mean_of, mean_of
from rayworld.report.table import Row, group_seeds, short_number
from rayworld.report.win_rates import shown_optimum

MOST_CURVES, MOST_PICTURED = 120, 4
Arm = tuple[Row, list[Record]]
_SPREAD = (
    "Intervals are at 95% across seeds: Student's for the mean, and a bootstrap's for the interquartile mean, which is "
    "too narrow with few seeds. The paper's figure is for its own networks and budget."
)


def chapter_of(pipeline: Pipeline, study: Location, results: Results) -> Chapter:
    runs = results.runs
    finished, statuses = [run for run in runs if run["status"] == FINISHED], Counter(run["status"] for run in runs)
    arms, omissions = _arms(pipeline, runs), list[str]()
    tables, exhibits = [], [("Learning curves, a line for each run", lambda: _curves(study, arms, omissions))]
    details = [_costs(pipeline, runs), _settings(runs)]
    if finished:
        summary = pipeline.summary(study, finished, finished)
        title = f"{pipeline.headline.replace('_', ' ').capitalize()} across seeds"
        tables = [Table(title, _across_seeds(pipeline, finished), _SPREAD)]
        tables.append(Table("Results", summary.shown, " ".join(summary.remarks)))
        exhibits += [("Each arm's return in training", draw) for draw in summary.pictures.values()]
        rows = [{name.replace("_", " "): _cell(value) for name, value in row.items()} for row in summary.rows]
        details.insert(1, Table("All figures, as in table.csv", rows))
    samples = [seeds[0] for _, seeds in _arms(pipeline, finished)]
    pictures = []
    for caption, draw in (*exhibits, *_exhibits(pipeline, study, samples[:MOST_PICTURED])):
        try:
            if content := draw():
                pictures.append(Picture(caption, content))
        except RayworldError as error:
            omissions.append(f"Left out: {caption}, because {error}")
    if len(samples) > MOST_PICTURED or len(runs) > MOST_CURVES:
        omissions.append(
            f"Curves are of the first {MOST_CURVES} runs, and other pictures of the first {MOST_PICTURED} arms. "
            "`rayworld report` on a run's folder shows any other."
        )
    standing = ", ".join(f"{count} {status}" for status, count in statuses.items())
    return Chapter(
        name=study.name,
        standing=f"Runs of rayworld {pipeline.name}: {standing}. Source fingerprint: {results.code}.",
        results=tables,
        pictures=pictures,
        omissions=omissions,
        details=details,
        invocations=results.invocations,
    )


def _cell(value: Any) -> object:
    return short_number(value) if value is None or isinstance(value, float) else value


def _arms(pipeline: Pipeline, runs: list[Record]) -> list[Arm]:
    named = [name for name in pipeline.naming if name != "seed"]
    return group_seeds(runs, named, implying=named) if runs else []


def _across_seeds(pipeline: Pipeline, finished: list[Record]) -> list[Row]:
    def shown(estimate: Estimate) -> str:
        interval = " ({} to {})".format(*map(short_number, estimate.interval)) if estimate.interval else ""
        return short_number(estimate.value) + interval

    rows = []
    for settings, seeds in _arms(pipeline, finished):
        values = [run[pipeline.headline] for run in seeds]
        row = settings | {"mean": shown(mean_of(values)), "interquartile mean": shown(interquartile_mean_of(values))}
        row["the paper"] = published(pipeline.name, seeds[0]["settings"])
        if "optimum" in seeds[0]:
            row["optimum"] = shown_optimum(seeds[0])
        rows.append(row)
    return rows


def _curves(study: Location, arms: list[Arm], omissions: list[str]) -> bytes | None:
    """An arm's label says how it differs from the first."""
    curves = []
    for settings, run in [(settings, run) for settings, seeds in arms for run in seeds][:MOST_CURVES]:
        differences = [f"{name} {value}" for name, value in settings.items() - arms[0][0].items() if name != "seeds"]
        try:
            if found := read_curves(study, run["path"].removeprefix(f"{RUNS}/")):
                curves.append((", ".join(sorted(differences)) or "the first row of the tables", found))
        except RayworldError as error:
            omissions.append(f"Left out: the curves of {run['path']}, because {error}")
    return curve_panels(curves)


def _exhibits(pipeline: Pipeline, study: Location, runs: list[Record]) -> Iterator[tuple[str, Callable[[], Any]]]:
    for run in runs:
        for caption, draw in pipeline.exhibits(study / run["path"], run, is_first=run is runs[0]).items():
            yield f"{caption} ({run['path']})", draw


def _costs(pipeline: Pipeline, runs: list[Record]) -> Table:
    measured = dict.fromkeys((pipeline.headline, "seconds", *pipeline.costs))
    rows = [
        {"run": run["path"], "status": ": ".join(filter(None, (run["status"], run.get("error"))))}
        | {name.replace("_", " "): short_number(run.get(name)) for name in measured}
        for run in runs
    ]
    seconds, steps = (sum(run.get(name) or 0 for run in runs) for name in ("seconds", pipeline.costs[0]))
    spent = f"{seconds:,.0f} seconds, and {steps:,} {pipeline.costs[0]} in finished runs"
    return Table(
        "Runs, and what they spent",
        rows,
        f"In all, {spent}. The curves show how far the others are. Runs overlap, and may share data.",
    )


def _settings(runs: list[Record]) -> Table:
    rows = []
    for name in runs[0]["settings"] if runs else ():
        values = dict.fromkeys(str(run["settings"][name]) for run in runs)
        rows.append({"setting": name, "value": " | ".join(values)})
    return Table("Settings", rows, "Bars part the values of a setting that varies; results.json has each run's.")
