"""`rayworld evaluate` on a run of Reader."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rayworld.base.cores import on_all_cores
from rayworld.base.devices import use_one_thread
from rayworld.base.errors import InputError
from rayworld.base.settings import group
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.registry import find_spec
from rayworld.envs.rtfm.spec import has_natural_language
from rayworld.pipelines.pipeline import Values
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.tools.files import target
from rayworld.pipelines.tools.saved import AgentSettings, DealSettings, EpisodeSettings, Saved
from rayworld.report.table import Row, short_number
from rayworld.report.win_rates import wilson_interval
from rayworld.rollout.jobs import SHARD_EPISODES, AnyGame, EvaluateJob

_FILMED = 3


_OF_RTFM = ("variant", "size", "eval_split")


@dataclass(frozen=True, kw_only=True)
class OfReader(AgentSettings, DealSettings, EpisodeSettings):
    pass


def win_rates(saved: Saved, stated: Values, axes: Sequence[str]) -> list[Row]:
    grid = {name: stated[name] for name in axes if name in stated}
    if "variant" in grid:
        spelt_out = (Reader.shorthands.get(("variant", each.lower()), [each]) for each in grid["variant"])
        grid["variant"] = list(dict.fromkeys(itertools.chain(*spelt_out)))
    choices = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    cases = [OfReader.from_flat(saved.defaults(OfReader) | stated | choice) for choice in choices]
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


def _game(saved: Saved, case: OfReader, stated: Values) -> AnyGame:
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

    use_one_thread()
    episodes = evaluate(job)
    return int(episodes.won.sum()), float(episodes.rewards.sum())
