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
from rayworld.pipelines.pipeline import Pipeline, Placement, Recipe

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
        raise InputError(f"--{blank[0]} is given an empty value")
    grid = (_read_config(pipeline, config) if config is not None else {}) | _parse(pipeline, flags, Path())
    placement = Placement(**{name: grid.pop(name)[0] for name in _PLACEMENT if name in grid})
    if -1 < placement.gpus < 0.01 and placement.gpus != 0:
        raise InputError(f"gpus must be 0, or at least 0.01, got {placement.gpus:g}")
    if (count := math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"these settings make {count:,} runs, and the limit is {MAX_RUNS:,}")

    names = [name for name, _ in pipeline.settings.leaves() if name in grid]
    names.sort(key=lambda name: name == "seed")
    choices = (dict(zip(names, values, strict=True)) for values in itertools.product(*(grid[name] for name in names)))
    # Two paths may hold the same file.
    recipes = list({recipe.settings: recipe for recipe in pipeline.recipes(choices, placement)}.values())
    return Request(
        pipeline=pipeline,
        recipes=recipes,
        axes=[name for name in names if len(grid[name]) > 1],
        out=_lasting(Location.parse(placement.out) if placement.out else _default_out(pipeline, recipes, grid)),
        out_was_given=bool(placement.out),
        cpus=placement.cpus,
        gpus=None if placement.gpus < 0 else placement.gpus,
    )


def _read_config(pipeline: Pipeline, path: str) -> Grid:
    with read_document(path, "config") as document:
        if not isinstance(document, Mapping):
            raise InputError(f"it must be a mapping of settings to values, got {brief(document)}")
        values: dict[str, Any] = {}
        for typed, value in flatten(document).items():
            name = str(typed).strip().lower().removeprefix("--").replace("-", "_")
            if name in values:
                raise InputError(f"{name!r} is given twice")
            values[name] = value
        require_version(values, 1)
        values.pop("version", None)
        lists = {name: value if isinstance(value, list) else [value] for name, value in values.items()}
        return _parse(pipeline, lists, Path(path).expanduser().parent)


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


def _default_out(pipeline: Pipeline, recipes: list[Recipe], grid: Grid) -> Location:
    """Commands that extend one another share a folder; other settings, or other code, get another."""
    stated = {*grid, *pipeline.implied} - {*pipeline.free_axes, *pipeline.budgets}
    values = {digest({name: recipe.settings.flat()[name] for name in stated}) for recipe in recipes}
    root = Location.parse(os.environ.get("RAYWORLD_OUT") or "~/rayworld-runs")
    return root / f"{pipeline.name}-{digest([sorted(values), code_fingerprint()])[:8]}"


def _lasting(out: Location) -> Location:
    if "/runtime_resources/working_dir_files/" in f"{out}/":
        raise InputError(f"{out} is in Ray's temporary copy of --working-dir; give --out an absolute path or s3://")
    return out
