"""`rayworld evaluate`: a saved agent plays more episodes, on this machine's cores."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rayworld.base.cores import on_all_cores
from rayworld.base.errors import InputError, brief
from rayworld.base.settings import Settings, group, setting
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.registry import find_spec
from rayworld.envs.rtfm.spec import has_natural_language
from rayworld.pipelines.pipeline import Tool, Values
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.tools.files import target
from rayworld.pipelines.tools.saved import RUN, AgentSettings, DealSettings, Saved
from rayworld.report.scores import score_figures
from rayworld.report.table import Row, as_markdown, short_number
from rayworld.report.win_rates import wilson_interval
from rayworld.rollout.jobs import SHARD_EPISODES, AnyGame, EvaluateJob
from rayworld.rollout.pixels.jobs import ScoreJob
from rayworld.rollout.pixels.settings import GameSettings

_FILMED = 3
_OF_RTFM = ("variant", "size", "eval_split")


@dataclass(frozen=True, kw_only=True)
class _Shared(Settings):
    eval_episodes: int = setting(50, "episodes, each from a true reset", within=(1, 1_000_000))
    seed: int = setting(0, "decides the deals", within=(0, 2**32 - 1))
    env: str = setting("", "another game with the same actions, and for a Dreamer the same frames")
    gif: str = setting("", "save the first episode, or Reader's first three, in this .gif file")


@dataclass(frozen=True, kw_only=True)
class _OfReader(AgentSettings, DealSettings, _Shared):
    pass


@dataclass(frozen=True, kw_only=True)
class _OfDreamer(_Shared):
    greedy: bool = setting(False, "Dreamer: whether to take the likeliest action instead of drawing one")
    game: GameSettings = GameSettings()  # noqa: RUF009


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(_OfDreamer, _OfReader):
    pass


class Evaluate(Tool):
    name = "evaluate"
    purpose = "Evaluate a trained agent again, with no training. Every setting left out is the run's own."
    settings = EvaluateSettings
    operands = (RUN,)
    axes = ("variant", "size", "wording", "search.planner", "search.simulations")

    def run(self, stated: Values, *, run: str) -> str:
        saved = Saved.open(run)
        kind, command = (_OfDreamer, "wodid") if saved.is_dreamer else (_OfReader, "reader")
        if foreign := [name for name in stated if name not in dict(kind.leaves())]:
            raise InputError(f"{foreign[0]} does not apply to a run of `rayworld {command}`")
        return as_markdown(_score(saved, stated) if saved.is_dreamer else _win_rates(saved, stated, self.axes))


def _win_rates(saved: Saved, stated: Values, axes: Sequence[str]) -> list[Row]:
    grid = {name: stated[name] for name in axes if name in stated}
    if "variant" in grid:
        spelt_out = (Reader.shorthands.get(("variant", each.lower()), [each]) for each in grid["variant"])
        grid["variant"] = list(dict.fromkeys(itertools.chain(*spelt_out)))
    choices = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    cases = [_OfReader.from_flat(saved.defaults(_OfReader) | stated | choice) for choice in choices]
    if (film := cases[0].gif and target("gif", cases[0].gif, "gif")) and len(cases) > 1:
        raise InputError("--gif films one evaluation, and these settings make several")
    if saved.stored.about["settings"]["method"] == "txt2pi" and group(stated, "search"):
        raise InputError("txt2pi does not search, so it takes no search settings")
    if worded := [case for case in cases if has_natural_language(case.variant)]:
        # As in a study, a wording then leaves the sl variants alone.
        cases = list(dict.fromkeys(case if case in worded else replace(case, wording="") for case in cases))
    games, episodes = [_game(saved, case, stated) for case in cases], range(cases[0].eval_episodes)
    jobs = [
        saved.job(case, game, case.seed, episodes[first : first + SHARD_EPISODES])
        for case, game in zip(cases, games, strict=True)
        for first in episodes[::SHARD_EPISODES]
    ]
    tallies, rows = iter(on_all_cores(_tally, jobs)), []
    named = ("env", *["eval_split"] * ("split" in find_spec(env).kwargs)) if (env := cases[0].env) else _OF_RTFM
    for case in cases:
        won, reward = map(sum, zip(*itertools.islice(tallies, len(jobs) // len(cases)), strict=True))
        flat = case.flat()
        rate = {"win rate": f"{won / len(episodes):.3f}"}
        rate["95% interval"] = "{:.3f} to {:.3f}".format(*wilson_interval(won, len(episodes)))
        rate["mean return"] = short_number(reward / len(episodes))
        rows.append({name: flat[name] for name in (*named, *grid, "eval_episodes")} | rate)
    if film:
        from rayworld.report.replays import replay  # Deferred: --help needs no matplotlib, numba or emulator.
        from rayworld.rollout.worker import evaluate

        film.write(replay(evaluate(saved.job(cases[0], games[0], cases[0].seed, episodes[:_FILMED]))))
    return rows


def _game(saved: Saved, case: _OfReader, stated: Values) -> AnyGame:
    if not case.env:
        return case.spec(saved.require_rtfm("give that as --env, since a run is never trusted to name a module"))
    from rayworld.envs.own.checker import checked

    options = {"variant": case.variant, "size": case.size}
    taken = options.keys() & find_spec(case.env).kwargs
    if foreign := [name for name in (*options, "wording") if name in stated and name not in taken]:
        raise InputError(f"{case.env} takes no {foreign[0]}")
    passed = tuple((name, options[name]) for name in sorted(taken) if saved.game or name in stated)
    game, actions = checked(OwnGame(id=case.env, split=case.eval_split, options=passed)), saved.stored.about["actions"]
    if len(game.moves) != actions:
        raise InputError(f"the agent has {actions} actions, and {case.env} has {len(game.moves)}")
    return game


def _tally(job: EvaluateJob) -> tuple[Any, Any]:
    """Wins, and reward."""
    from rayworld.rollout.worker import evaluate

    episodes = evaluate(job)
    return int(episodes.won.sum()), float(episodes.rewards.sum())


def _score(saved: Saved, stated: Values) -> list[Row]:
    about, settings = saved.stored.about, _OfDreamer.from_flat(saved.defaults(_OfDreamer) | stated)
    if ":" in settings.env and "env" not in stated:
        raise InputError(
            f"this run's game is {brief(settings.env)}, and a run is never trusted to name a module to import; "
            "give that as --env"
        )
    _check_game(settings, about["image"], about["actions"], group(about["settings"], "model")["side"])

    from rayworld.rollout.pixels.scoring import score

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
    returns = list(itertools.chain(*on_all_cores(score, whole.shards())))
    spread = {"median": statistics.median(returns), "lowest": min(returns), "highest": max(returns)}
    figures = {name.replace("_", " "): f"{value:,.6g}" for name, value in (score_figures(returns) | spread).items()}
    return [{"env": settings.env} | figures]


def _check_game(settings: _OfDreamer, image: list[int], actions: int, side: int) -> None:
    from rayworld.envs.pixels.opening import describe_game

    game = describe_game(settings.env, settings.game.sticky, settings.game.noops)
    if (list(game.image(side)), game.actions) != (image, actions):
        raise InputError(
            f"the policy has {actions} actions and sees frames of {image}; "
            f"{settings.env} has {game.actions} and {list(game.image(side))}"
        )
