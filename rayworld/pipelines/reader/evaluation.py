"""The stage that measures a run: its win rate, its model's fidelity, and the optimum to set them against."""

import dataclasses
import functools
from typing import Any

from rayworld.data.dataset import Dataset
from rayworld.data.study import EVALUATION, WEIGHTS
from rayworld.envs.rtfm.spec import EXACT_SIZE, LARGEST_SOLVED, GameSpec
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.pipelines.reader.settings import LEARNED, MODEL_BASED
from rayworld.report.progress import Progress
from rayworld.report.win_rates import wilson_interval
from rayworld.rollout.jobs import SHARD_EPISODES, FidelityJob, Job, OptimumJob, Played, Player, StoredEvaluateJob
from rayworld.runtime.stages import Crew

FIDELITY_EPISODES = 400


def evaluate(run: ReaderRun, crew: Crew) -> dict[str, Any]:
    settings, total = run.settings, run.settings.eval_episodes
    game, folder = dataclasses.replace(run.game, split=settings.eval_split), run.folder / EVALUATION
    weights = run.folder / WEIGHTS if settings.method in LEARNED else None
    player = Player(method=settings.method, search=settings.search, weights=weights, plugins=run.plugins)
    about = {"game": game.describe(), "actions": len(game.moves), "seed": settings.seed, "player": run.player_tag}

    jobs, note = _against_the_truth(run, game, player) if isinstance(game, GameSpec) else ([], "")
    elsewhere = tuple(relative / EVALUATION for relative in run.relatives)
    job = functools.partial(StoredEvaluateJob, folder=folder, elsewhere=elsewhere, about=about, game=game)
    for index, first in enumerate(range(0, total, SHARD_EPISODES)):
        jobs.append(job(index=index, seed=settings.seed, player=player, episodes=range(total)[first:][:SHARD_EPISODES]))

    crew.tell(Progress("evaluate", 0, total, "episodes", note=note))
    measured: dict[str, Any] = {"optimum": None, "optimum_exact": None}
    shards, wins, done, reward = [], 0, 0, 0.0
    for _, result in crew.rollouts("evaluate", jobs):
        if isinstance(result, Played):
            shards.append(result.shard)
            wins, done = wins + result.wins, done + result.shard.episodes
            reward += result.reward
            crew.tell(Progress("evaluate", done, total, "episodes", {"win_rate": wins / done}))
        else:
            measured |= result
    Dataset(folder, about, tuple(sorted(shards))).save()
    rate = {"wins": wins, "win_rate": wins / total, "win_rate_interval": wilson_interval(wins, total)}
    return {"eval_episodes": total, **rate, "mean_return": round(reward / total, 6), **dict(sorted(measured.items()))}


def _against_the_truth(run: ReaderRun, game: GameSpec, player: Player) -> tuple[list[Job], str]:
    """The jobs that need a game's rules, and a note if they will be slow."""
    settings, optimum_file = run.settings, run.out / f"optimum-size{game.size}-monsters{game.monsters}.json"
    jobs: list[Job] = [OptimumJob(game=game, file=optimum_file)]
    if settings.method in MODEL_BASED:
        episodes = min(FIDELITY_EPISODES, 4 * settings.eval_episodes)
        jobs.append(FidelityJob(game=game, seed=settings.seed, player=player, episodes=episodes))
    must_solve = EXACT_SIZE < game.size <= LARGEST_SOLVED[game.monsters] and not optimum_file.exists()
    return jobs, "also solving the game for its optimum, which can take two minutes" * must_solve
