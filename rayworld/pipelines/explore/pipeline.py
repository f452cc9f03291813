"""Exploration as a command."""

import functools
import statistics
from collections.abc import Iterable
from typing import ClassVar

from rayworld.base.fingerprint import digest
from rayworld.data.dataset import MANIFEST
from rayworld.data.pictures import read_picture
from rayworld.data.storage import Location
from rayworld.data.study import Record
from rayworld.explore.jobs import ARCHIVE, BEST_GIF, CURVE, DATASET, SHEET
from rayworld.explore.settings import METHODS, RETURNS, ExploreSettings
from rayworld.pipelines.explore.recipes import Recipe, read_recipes
from rayworld.pipelines.pipeline import Exhibits, Home, Pipeline, Placement, Values, Work
from rayworld.report.summary import Summary, run_folder
from rayworld.report.table import Row, group_seeds

_EXPORT = ("export.steps", "export.context", "export.side")


def game_name(env: str) -> str:
    """Without its module or its namespace."""
    return env.rpartition(":")[2].rpartition("/")[2]


class Explore(Pipeline):
    name = "explore"
    purpose = "Explore a game from its pixels with Go-Explore, and export the archive as a dataset."
    usage = "[--env ID] [--steps N] [--seed N…]"
    settings = ExploreSettings
    naming = ("env", "method", "seed")
    free_axes = ("env", "env_version", "method", "seed", *_EXPORT)
    budgets = ("steps",)
    headline = "best_score"
    costs = ("steps", "cells")
    implied: ClassVar = {"method": METHODS, "return_by": RETURNS}
    governed: ClassVar = {"sticky": ("return_by",)}

    def recipes(self, choices: Iterable[Values], placement: Placement) -> list[Recipe]:
        return read_recipes(choices)

    def label(self, settings: Values) -> str:
        return game_name(settings["env"]) + ("" if settings["method"] == "frontier" else f"-{settings['method']}")

    def lineage(self, settings: Values) -> str:
        return digest({name: value for name, value in settings.items() if name not in (*self.budgets, *_EXPORT)})

    def files(self, settings: Values) -> list[str]:
        return [ARCHIVE, CURVE, *([f"{DATASET}/{MANIFEST}", BEST_GIF, SHEET] if settings["export.steps"] else [])]

    def work(self, runs: list[tuple[Recipe, Home]]) -> Work:
        from rayworld.pipelines.explore.stages import execute

        return Work([functools.partial(execute, recipe, home) for recipe, home in runs])

    def summary(self, out: Location, finished: list[Record], requested: list[Record]) -> Summary:
        groups = [(settings, _statistics(runs)) for settings, runs in group_seeds(finished, ("env", "method", "steps"))]
        run = run_folder(out, requested)
        places: dict[str, object] = {"pictures": run / CURVE}
        if any(record["settings"]["export.steps"] for record in requested):
            places = {"pictures": f"{run / BEST_GIF}, with {CURVE} and {SHEET}", "data": run / DATASET}
        shown = [
            settings | {name.replace("_", " "): f"{value:,.7g}" for name, value in figures.items()}
            for settings, figures in groups
        ]
        return Summary([settings | figures for settings, figures in groups], shown, [], places)

    def exhibits(self, folder: Location, run: Record, *, is_first: bool) -> Exhibits:
        files = (
            {"The best trajectory": BEST_GIF, "Cells of the archive": SHEET} if run["settings"]["export.steps"] else {}
        )
        return {caption: functools.partial(read_picture, folder / file) for caption, file in files.items()}


def _statistics(runs: list[Record]) -> Row:
    scores = [run["best_score"] for run in runs]
    return {
        "median_best_score": statistics.median(scores),
        "lowest": min(scores),
        "highest": max(scores),
        "median_cells": statistics.median(run["cells"] for run in runs),
    }
