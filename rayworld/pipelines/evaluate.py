"""`rayworld evaluate`: a saved Dreamer plays more episodes, in this process."""

import statistics
from dataclasses import dataclass
from typing import ClassVar

from rayworld.base.errors import InputError, brief
from rayworld.base.settings import Settings, group, setting
from rayworld.data.storage import Location
from rayworld.data.study import find_weights
from rayworld.data.tensors import read_tensors
from rayworld.pipelines.pipeline import Tool, Values
from rayworld.report.scores import score_figures
from rayworld.report.table import as_markdown
from rayworld.rollout.pixels.jobs import ScoreJob
from rayworld.rollout.pixels.settings import GameSettings


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    env: str = setting("", "a game with the same frames and actions")
    eval_episodes: int = setting(50, "episodes, each from a true reset", within=(1, 1_000_000))
    seed: int = setting(0, "decides the deals", within=(0, 2**32 - 1))
    greedy: bool = setting(False, "whether to take the likeliest action instead of drawing one")
    gif: str = setting("", "save the first episode in this file")
    game: GameSettings = GameSettings()  # noqa: RUF009


class Evaluate(Tool):
    name = "evaluate"
    purpose = "Evaluate the policy of a `rayworld wodid` run again. Every setting left out is the run's own."
    settings = EvaluateSettings
    operand: ClassVar = ("RUN", "a run's folder, a study that holds one run, or a checkpoint")

    def run(self, stated: Values, operand: str) -> str:
        file = find_weights(Location.parse(operand))
        about = read_tensors(file).about
        if about.get("agent") != "dreamer":
            raise InputError(f"{file} does not hold a policy of `rayworld wodid`, which is all that this evaluates")
        inherited = {name: about["settings"][name] for name, _ in EvaluateSettings.leaves() if name != "gif"}
        settings = EvaluateSettings.from_flat(inherited | stated)
        if ":" in settings.env and "env" not in stated:
            raise InputError(
                f"this run's game is {brief(settings.env)}, and a run is never trusted to name a module to import; "
                "give that as --env"
            )
        _check_game(settings, about["image"], about["actions"], group(about["settings"], "model")["side"])

        from rayworld.rollout.pixels.scoring import score  # Deferred: --help needs no emulator.

        whole = ScoreJob(
            env=settings.env,
            game=settings.game,
            seed=settings.seed,
            episodes=range(settings.eval_episodes),
            player="policy",
            source=file,
            greedy=settings.greedy,
            film=Location.parse(settings.gif) if settings.gif else None,
        )
        returns = [each for shard in whole.shards() for each in score(shard)]
        spread = {"median": statistics.median(returns), "lowest": min(returns), "highest": max(returns)}
        figures = {name.replace("_", " "): f"{value:,.6g}" for name, value in (score_figures(returns) | spread).items()}
        return as_markdown([{"env": settings.env} | figures])


def _check_game(settings: EvaluateSettings, image: list[int], actions: int, side: int) -> None:
    from rayworld.envs.pixels.opening import describe_game

    game = describe_game(settings.env, settings.game.sticky, settings.game.noops)
    if (list(game.image(side)), game.actions) != (image, actions):
        raise InputError(
            f"the policy has {actions} actions and sees frames of {image}; "
            f"{settings.env} has {game.actions} and {list(game.image(side))}"
        )
