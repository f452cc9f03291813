"""The stage that measures a run: its policy, what needs no learning, and its model's predictions."""

import statistics
from typing import Any

from rayworld.data.study import WEIGHTS
from rayworld.explore.jobs import DATASET
from rayworld.pipelines.wodid.run import AGENT_GIF, PREDICTION_GIF, WodidRun
from rayworld.report.progress import Progress
from rayworld.report.scores import score_figures
from rayworld.rollout.jobs import Job
from rayworld.rollout.pixels.jobs import ProbeJob, ScoreJob
from rayworld.runtime.stages import Crew


def evaluate(run: WodidRun, crew: Crew, *, has_best: bool) -> dict[str, Any]:
    settings, folder = run.recipe.settings, run.home.folder
    sources = {"policy": folder / WEIGHTS, "random": None, **({"blind": run.archive} if has_best else {})}
    jobs: list[Job] = []
    for player, source in sources.items():
        whole = ScoreJob(
            env=settings.env,
            game=settings.game,
            seed=settings.seed,
            episodes=range(settings.eval_episodes),
            player=player,
            source=source,
            greedy=settings.greedy,
            film=folder / AGENT_GIF if player == "policy" else None,
        )
        jobs += whole.shards()
    if probe := run.recipe.probe:
        jobs.append(
            ProbeJob(weights=folder / WEIGHTS, dataset=run.folder_of(probe) / DATASET, film=folder / PREDICTION_GIF)
        )

    results, done, total = {}, 0, len(sources) * settings.eval_episodes
    crew.tell(Progress("evaluate", 0, total, "episodes"))
    for index, results[index] in crew.rollouts("evaluate", jobs):
        if isinstance(jobs[index], ScoreJob):
            done += len(results[index])
            crew.tell(Progress("evaluate", done, total, "episodes"))
    returns: dict[str, list[float]] = {player: [] for player in sources}
    measured = dict.fromkeys(("blind_return", "prediction_error", "still_error"))
    for index, job in enumerate(jobs):
        if isinstance(job, ScoreJob):
            returns[job.player] += results[index]
        else:
            measured |= results[index]
    policy = returns.pop("policy")
    measured |= {f"{player}_return": statistics.fmean(scores) for player, scores in returns.items()}
    return {**score_figures(policy), **measured, "returns": policy}
