"""WODID as a command."""

import functools
from collections.abc import Iterable
from typing import ClassVar

from rayworld.base.fingerprint import digest
from rayworld.data.pictures import read_picture
from rayworld.data.storage import Location
from rayworld.data.study import WEIGHTS, Record
from rayworld.explore.settings import METHODS as EXPLORATIONS
from rayworld.explore.settings import RETURNS, StrategySettings
from rayworld.pipelines.explore.pipeline import game_name
from rayworld.pipelines.pipeline import Exhibits, Home, Pipeline, Placement, Values, Work
from rayworld.pipelines.wodid.recipes import Recipe, read_recipes
from rayworld.pipelines.wodid.run import AGENT_GIF, PREDICTION_GIF, RETURN_CURVE, WodidRun
from rayworld.pipelines.wodid.settings import (
    METHODS,
    OFF_ATARI,
    ON_ATARI,
    ON_MONTEZUMA,
    PAPER_ON_MONTEZUMA,
    PREFILLS,
    PRESETS,
    WodidSettings,
)
from rayworld.report.scores import LEARNING, summarise
from rayworld.report.summary import Summary, run_folder

_MEASURING = ("eval_episodes", "greedy", "target", "probe_steps")
_EXPLORING = tuple(f"explore.{name}" for name, _ in StrategySettings.leaves())
_BY_METHOD = {name for method in METHODS.values() for name in method}


class Wodid(Pipeline):
    name = "wodid"
    purpose = "Explore a game, pretrain DreamerV2's world model on the archive, learn online, and evaluate."
    usage = "[--env ID] [--prefill archive|random…] [--preset small|paper|tiny] [--steps N] [--seed N…]"
    settings = WodidSettings
    naming = ("env", "prefill", "method", "seed")
    free_axes = ("env_version", "prefill", "method", "seed")
    budgets = ("steps", "eval_episodes")
    headline = "mean_return"
    costs = ("steps", "updates", "eval_episodes")
    paths = ("archive",)
    implied: ClassVar = {
        "preset": PRESETS,
        "method": METHODS,
        # The control has no archive, and the paper gives it a shorter prefill.
        "prefill": PREFILLS | {"random": dict.fromkeys(("method", "archive", "prefill_steps", *_EXPLORING))},
        "explore.method": {name: dict.fromkeys(_EXPLORING) for name in EXPLORATIONS},
        "explore.return_by": {name: dict.fromkeys(_EXPLORING) for name in RETURNS},
    }
    governed: ClassVar = {
        "preset": {*_BY_METHOD, *_EXPLORING, *(name for preset in PRESETS.values() for name in preset)},
        "env": (*ON_ATARI, *OFF_ATARI, *ON_MONTEZUMA, *PAPER_ON_MONTEZUMA, "probe_steps"),
        "steps": ("prefill_steps", "probe_steps", "train.pretrain"),
        "archive": ("prefill_steps",),
        "model.side": ("explore.export.side",),
    }

    def recipes(self, choices: Iterable[Values], placement: Placement) -> list[Recipe]:
        return read_recipes(choices, placement)

    def label(self, settings: Values) -> str:
        game = game_name(settings["env"])
        return f"{game}-{'random' if settings['prefill'] == 'random' else settings['method']}"

    def lineage(self, settings: Values) -> str:
        return digest({name: value for name, value in settings.items() if name not in ("steps", *_MEASURING)})

    def files(self, settings: Values) -> list[str]:
        return [WEIGHTS, RETURN_CURVE, AGENT_GIF]

    def work(self, runs: list[tuple[Recipe, Home]]) -> Work:
        from rayworld.pipelines.wodid.stages import execute, explore_shared

        placed = [WodidRun(*run) for run in runs]
        return Work(
            runs=[functools.partial(execute, run) for run in placed],
            threads=max(recipe.settings.train.threads for recipe, _ in runs),
            datasets={recipe.given for recipe, _ in runs if recipe.given},
            prepare=functools.partial(explore_shared, placed),
        )

    def summary(self, out: Location, finished: list[Record], requested: list[Record]) -> Summary:
        run, is_probed = run_folder(out, requested), any(each.get("prediction_error") for each in requested)
        places = {
            "agent": run / WEIGHTS,
            "pictures": f"{out / LEARNING}; {run / AGENT_GIF}" + (f", with {PREDICTION_GIF}" if is_probed else ""),
        }
        return summarise(finished, lambda record: out / record["path"] / RETURN_CURVE, places)

    def exhibits(self, folder: Location, run: Record, *, is_first: bool) -> Exhibits:
        prediction = {"The model's open-loop prediction": PREDICTION_GIF} if run["prediction_error"] else {}
        files = {"The agent": AGENT_GIF, **prediction}
        return {caption: functools.partial(read_picture, folder / file) for caption, file in files.items()}
