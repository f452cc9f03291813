"""`rayworld evaluate` on a run of WODID."""

import itertools
import statistics
from dataclasses import dataclass

from rayworld.base.cores import on_all_cores
from rayworld.base.devices import use_one_thread
from rayworld.base.errors import InputError, brief
from rayworld.base.settings import group, setting
from rayworld.pipelines.pipeline import Values
from rayworld.pipelines.tools.files import target
from rayworld.pipelines.tools.saved import EpisodeSettings, Saved
from rayworld.report.scores import score_figures
from rayworld.report.table import Row
from rayworld.rollout.pixels.jobs import ScoreJob
from rayworld.rollout.pixels.settings import GameSettings


@dataclass(frozen=True, kw_only=True)
class OfDreamer(EpisodeSettings):
    greedy: bool = setting(False, "Dreamer: whether to take the likeliest action instead of drawing one")
    game: GameSettings = GameSettings()  # noqa: RUF009


def returns(saved: Saved, stated: Values) -> list[Row]:
    about, settings = saved.stored.about, OfDreamer.from_flat(saved.defaults(OfDreamer) | stated)
    if ":" in settings.env and "env" not in stated:
        raise InputError(
            f"this run's game is {brief(settings.env)}, and a run is never trusted to name a module to import; "
            "give that as --env"
        )
    _check_game(settings, about["image"], about["actions"], group(about["settings"], "model")["side"])

    whole = ScoreJob(
        env=settings.env,
        game=settings.game,
        seed=settings.seed,
        episodes=range(settings.eval_episodes),
        player="policy",
        source=saved.file,
        greedy=settings.greedy,
        film=target("gif", settings.gif, "gif") if settings.gif else None,
    )
    scores = list(itertools.chain(*on_all_cores(_scores, whole.shards())))
    spread = {"median": statistics.median(scores), "lowest": min(scores), "highest": max(scores)}
    figures = {name.replace("_", " "): f"{value:,.6g}" for name, value in (score_figures(scores) | spread).items()}
    return [{"env": settings.env} | figures]


def _scores(job: ScoreJob) -> list[float]:
    from rayworld.rollout.pixels.scoring import score

    use_one_thread()
    return score(job)


def _check_game(settings: OfDreamer, image: list[int], actions: int, side: int) -> None:
    from rayworld.envs.pixels.opening import describe_game

    game = describe_game(settings.env, settings.game.sticky, settings.game.noops)
    if (list(game.image(side)), game.actions) != (image, actions):
        raise InputError(
            f"the policy has {actions} actions and sees frames of {image}; "
            f"{settings.env} has {game.actions} and {list(game.image(side))}"
        )
