"""One exploration, from start to end."""

import time
from collections import deque
from typing import Any

from rayworld.explore.jobs import ExploreJob, ExportJob, PolicyJob
from rayworld.pipelines.explore.recipes import Recipe
from rayworld.pipelines.pipeline import Home
from rayworld.report.progress import Progress
from rayworld.runtime.exploring import explore
from rayworld.runtime.stages import Crew

_RATE_WINDOW = 10  # Statuses.


def execute(recipe: Recipe, home: Home, crew: Crew) -> dict[str, Any]:
    job = ExploreJob(settings=recipe.resolved, folder=home.folder, relatives=home.relatives)
    return explore_and_export(job, recipe.actions, crew)


def explore_and_export(job: ExploreJob, actions: int, crew: Crew) -> dict[str, Any]:
    found = _find(job, actions, crew)
    crew.tell(Progress("export", 0, 1, "archives"))
    ((_, made),) = crew.rollouts("export", [ExportJob(job)])
    crew.tell(Progress("export", 1, 1, "archives"))
    return {"return_by": job.settings.return_by, **made, **found}


def _find(job: ExploreJob, actions: int, crew: Crew) -> dict[str, Any]:
    """Explore until the budget is spent."""
    policy = PolicyJob(exploration=job, actions=actions) if job.settings.return_by == "policy" else None
    crew.tell(Progress("explore", 0, job.settings.steps, "steps"))
    recent: deque[tuple[float, int]] = deque(maxlen=_RATE_WINDOW)
    for steps, status in explore(crew, job, policy):
        if isinstance(status, dict):
            found = status
            continue
        recent.append((time.monotonic(), steps))
        score = status.best_score
        metrics = {"best_score": int(score) if score.is_integer() else score, "cells": status.cells}
        if steps > recent[0][1]:
            metrics["steps/s"] = round((steps - recent[0][1]) / (recent[-1][0] - recent[0][0]))
        if policy:
            metrics["return_rate"] = status.return_rate
        crew.tell(Progress("explore", steps, job.settings.steps, "steps", metrics))
    return found
