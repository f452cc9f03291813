"""Reader as a command."""

import functools
from collections import ChainMap
from collections.abc import Iterable
from typing import ClassVar

from rayworld.data.dataset import MANIFEST
from rayworld.data.storage import Location
from rayworld.data.study import EVALUATION, WEIGHTS, Record
from rayworld.envs.rtfm.spec import PAPER_VARIANTS
from rayworld.pipelines.pipeline import Exhibits, Home, Pipeline, Placement, Values, Work
from rayworld.pipelines.reader.recipes import Recipe, read_recipes
from rayworld.pipelines.reader.run import ReaderRun, lineage_of
from rayworld.pipelines.reader.settings import (
    BASELINES,
    LEARNED,
    METHODS,
    MODEL_BASED,
    OWN_GAME,
    PRESETS,
    ReaderSettings,
    urgency,
)
from rayworld.report.summary import Summary
from rayworld.report.win_rates import summarise

_BY_METHOD = {name: dict(ChainMap(values, *BASELINES.get(name, {}).values())) for name, values in METHODS.items()}


class Reader(Pipeline):
    name = "reader"
    purpose = "Collect episodes of RTFM, train Reader on them, and evaluate it on unseen rule sets."
    usage = "[--variant V… | all] [--seed N…]"
    settings = ReaderSettings
    naming = ("variant", "method", "seed")
    free_axes = ("variant", "method", "seed", "eval_split")
    budgets = ("frames", "train.updates", "eval_episodes")
    headline = "win_rate"
    costs = ("frames", "updates", "simulator_calls", "eval_episodes")
    paths = ("wording", "data")
    shorthands: ClassVar = {("variant", "all"): PAPER_VARIANTS}
    implied: ClassVar = {"preset": PRESETS, "method": _BY_METHOD}
    governed: ClassVar = {
        "preset": {name for values in (*PRESETS.values(), *_BY_METHOD.values()) for name in values},
        "env": OWN_GAME | urgency(0),
    }

    def recipes(self, choices: Iterable[Values], placement: Placement) -> list[Recipe]:
        return read_recipes(choices, placement)

    def label(self, settings: Values) -> str:
        return settings["variant"] + ("" if settings["method"] == "reader" else f"-{settings['method']}")

    def lineage(self, settings: Values) -> str:
        return lineage_of(settings)

    def files(self, settings: Values) -> list[str]:
        return [f"{EVALUATION}/{MANIFEST}", *([WEIGHTS] if settings["method"] in LEARNED else [])]

    def work(self, runs: list[tuple[Recipe, Home]]) -> Work:
        from rayworld.pipelines.reader.collection import collect_shared
        from rayworld.pipelines.reader.stages import execute

        placed = [ReaderRun(**recipe._asdict(), **vars(home)) for recipe, home in runs]
        learners = [run for run in placed if run.settings.method in LEARNED]
        return Work(
            runs=[functools.partial(execute, run, is_alone=len(placed) == 1) for run in placed],
            threads=max((run.settings.train.threads for run in learners), default=1),
            datasets={run.data for run in learners if run.data},
            prepare=functools.partial(collect_shared, [run for run in learners if run.settings.method in MODEL_BASED]),
        )

    def summary(self, out: Location, finished: list[Record], requested: list[Record]) -> Summary:
        return summarise(out, finished, requested)

    def exhibits(self, folder: Location, run: Record, *, is_first: bool) -> Exhibits:
        from rayworld.pipelines.reader.exhibits import exhibits

        return exhibits(folder, run, with_plans=is_first)
