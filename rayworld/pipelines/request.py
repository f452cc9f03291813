"""From flags and a config file to a checked list of runs. All bad input is refused here, before Ray starts."""

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rayworld.base.errors import InputError, brief, require_choice
from rayworld.base.fingerprint import code_fingerprint, digest
from rayworld.base.settings import flatten, parse_setting
from rayworld.data.documents import read_document, require_version
from rayworld.data.storage import Location
from rayworld.pipelines.pipeline import Pipeline, Placement, Recipe, Values

MAX_RUNS = 10_000
Grid = dict[str, list[Any]]
_PLACEMENT = dict(Placement.leaves())


@dataclass(frozen=True, kw_only=True)
class Request:
    pipeline: Pipeline
    recipes: list[Recipe]
    axes: list[str]
    out: Location
    out_was_given: bool
    cpus: int
    gpus: float | None


def read_request(pipeline: Pipeline, flags: Mapping[str, Sequence[str]], config: str | None = None) -> Request:
    if blank := [name for name, values in flags.items() if not all(map(str.strip, values))]:
        raise InputError(f"--{blank[0].replace('_', '-')} is given an empty value")
    shared, cases = _read_config(pipeline, config) if config is not None else ({}, [{}])
    typed = _parse(pipeline, flags, Path())
    grid = shared | typed
    placement = Placement(**{name: grid.pop(name)[0] for name in _PLACEMENT if name in grid})
    if -1 < placement.gpus < 0.01 and placement.gpus != 0:
        raise InputError(f"gpus must be 0, or at least 0.01, got {placement.gpus:g}")
    grids = [grid | {name: values for name, values in case.items() if name not in typed} for case in cases]
    if (count := sum(math.prod(map(len, each.values())) for each in grids)) > MAX_RUNS:
        raise InputError(f"these settings make {count:,} runs, and the limit is {MAX_RUNS:,}")

    names = [name for name, _ in pipeline.settings.leaves() if any(name in each for each in grids)]
    names.sort(key=lambda name: name == "seed")
    choices = [
        choice for each in grids for choice in _combinations({name: each[name] for name in names if name in each})
    ]
    # Two paths may hold the same file.
    recipes = list({recipe.settings: recipe for recipe in pipeline.recipes(choices, placement)}.values())
    return Request(
        pipeline=pipeline,
        recipes=recipes,
        axes=[name for name in names if len({choice.get(name) for choice in choices}) > 1],
        out=_lasting(Location.parse(placement.out) if placement.out else _default_out(pipeline, recipes, names)),
        out_was_given=bool(placement.out),
        cpus=placement.cpus,
        gpus=None if placement.gpus < 0 else placement.gpus,
    )


def _combinations(grid: Grid) -> list[Values]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def _read_config(pipeline: Pipeline, path: str) -> tuple[Grid, list[Grid]]:
    """The settings of all runs, and the cases, each of which replaces some of them."""
    base = Path(os.path.expanduser(path)).parent
    with read_document(path, "config") as document:
        values = _named(document, "it")
        require_version(values, 1)
        values.pop("version", None)
        cases = [_parse(pipeline, _listed(_named(case, "a case")), base) for case in _listed(values).get("cases", [{}])]
        if not cases:
            raise InputError("cases is an empty list")
        if placing := [name for case in cases for name in case if name in _PLACEMENT]:
            raise InputError(f"{placing[0]} is of the whole study, and cannot be part of a case")
        values.pop("cases", None)
        return _parse(pipeline, _listed(values), base), cases


def _named(settings: object, what: str) -> Values:
    if not isinstance(settings, Mapping):
        raise InputError(f"{what} must be a mapping of settings to values, got {brief(settings)}")
    values: Values = {}
    for typed, value in flatten(settings).items():
        name = str(typed).strip().lower().removeprefix("--").replace("-", "_")
        if name in values:
            raise InputError(f"{name!r} is given twice")
        values[name] = value
    return values


def _listed(values: Values) -> Grid:
    return {name: value if isinstance(value, list) else [value] for name, value in values.items()}


def _parse(pipeline: Pipeline, values: Mapping[str, Sequence[Any]], base: Path) -> Grid:
    """Paths are taken from `base`."""
    grid, fields = {}, dict(pipeline.settings.leaves()) | _PLACEMENT
    for name, typed in values.items():
        require_choice("setting", name, fields)
        if not typed or None in typed:
            raise InputError(f"{name} has no value")
        if name in _PLACEMENT and len(typed) > 1:
            raise InputError(f"{name} takes one value, got {brief(list(typed))}")
        typed = [each for value in typed for each in pipeline.shorthands.get((name, str(value).lower()), [value])]
        parsed = [parse_setting(name, fields[name], value) for value in typed]
        if name in (*pipeline.paths, "out"):
            parsed = [path and Location.parse(path, base).address for path in parsed]
        grid[name] = list(dict.fromkeys(parsed))
    return grid


def _default_out(pipeline: Pipeline, recipes: list[Recipe], names: list[str]) -> Location:
    """Commands that extend one another share a folder; other settings, or other code, get another."""
    stated = {*names, *pipeline.implied} - {*pipeline.free_axes, *pipeline.budgets}
    values = {digest({name: recipe.settings.flat()[name] for name in stated}) for recipe in recipes}
    root = Location.parse(os.environ.get("RAYWORLD_OUT") or "~/rayworld-runs")
    return root / f"{pipeline.name}-{digest([sorted(values), code_fingerprint()])[:8]}"


def _lasting(out: Location) -> Location:
    if "/runtime_resources/working_dir_files/" in f"{out}/":
        raise InputError(f"{out} is in Ray's temporary copy of --working-dir; give --out an absolute path or s3://")
    return out
