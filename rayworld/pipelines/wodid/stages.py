"""One WODID run, from start to end: explore, export, pretrain, learn online, and evaluate."""

from collections import defaultdict
from typing import Any

from rayworld.base.errors import RayworldError
from rayworld.data.dataset import MANIFEST, Dataset
from rayworld.data.recordings import best_recording
from rayworld.data.storage import Location
from rayworld.data.study import WEIGHTS
from rayworld.data.tensors import read_if_whole, read_tensors, write_tensors
from rayworld.dreamer.jobs import Status
from rayworld.explore.jobs import DATASET, ExploreJob
from rayworld.pipelines.explore import recipes as explorations
from rayworld.pipelines.explore.stages import explore_and_export
from rayworld.pipelines.wodid.evaluation import evaluate
from rayworld.pipelines.wodid.run import RETURN_CURVE, WodidRun
from rayworld.report.progress import Display, Progress
from rayworld.report.returns import ReturnCurve
from rayworld.rollout.pixels.jobs import GuideJob, PlayJob
from rayworld.runtime.actors import Site
from rayworld.runtime.cluster import Capacity
from rayworld.runtime.dreaming import dream
from rayworld.runtime.stages import Crew, whole_crew


def execute(run: WodidRun, crew: Crew) -> dict[str, Any]:
    settings, folder = run.recipe.settings, run.home.folder
    if exploration := run.recipe.exploration:
        _explore(exploration, run.folder_of(exploration), crew)
    best = Dataset.open(run.archive).about["best_score"] if run.archive else None
    is_guided = run.archive is not None and best_recording(run.archive).rewards.sum() > 0
    if not (is_guided or settings.train.world_model):
        raise RayworldError("the exported archive holds no reward, so there is nothing to imitate; raise prefill_steps")
    if not (read_if_whole(folder / WEIGHTS) or _adopt_weights(run)):
        guide_steps = _mark(guide, crew) if is_guided and (guide := run.guide_job()) else 0
        _train(run.play_job(is_guided=is_guided, guide_steps=guide_steps), crew)
    trained = read_tensors(folder / WEIGHTS).about
    curve = ReturnCurve(trained["curve"])
    curve.write(folder / RETURN_CURVE)
    learned = {**trained["summary"], "archive_score": best, "steps_to_target": curve.steps_to(settings.target)}
    return learned | evaluate(run, crew, has_best=is_guided)


def explore_shared(runs: list[WodidRun], site: Site, capacity: Capacity, display: Display) -> None:
    """Make the probes, and each archive that several runs need, once, with every core."""
    users = defaultdict(list)
    for run in runs:
        if exploration := run.recipe.exploration:
            users[run.folder_of(exploration)].append(exploration)
    shared = {f"archive-{folder.name}": (recipes[0], folder) for folder, recipes in users.items() if len(recipes) > 1}
    for run in runs:
        if probe := run.recipe.probe:
            shared[f"probe-{run.folder_of(probe).name}"] = probe, run.folder_of(probe)
    for name, (recipe, folder) in shared.items():
        with whole_crew(name, site, capacity, display) as crew:
            _explore(recipe, folder, crew)


def _explore(recipe: explorations.Recipe, folder: Location, crew: Crew) -> None:
    if not (folder / DATASET / MANIFEST).exists():
        explore_and_export(ExploreJob(settings=recipe.resolved, folder=folder), recipe.actions, crew)


def _adopt_weights(run: WodidRun) -> bool:
    """Take those of a run that differs only in its evaluation, if there is one."""
    settings = run.recipe.settings
    for relative in run.home.relatives:
        if (stored := read_if_whole(relative / WEIGHTS)) and stored.about["summary"]["steps"] == settings.steps:
            write_tensors(
                run.home.folder / WEIGHTS, stored._replace(about={**stored.about, "settings": settings.flat()})
            )
            return True
    return False


def _mark(job: GuideJob, crew: Crew) -> int:
    """The steps that it took to make the guide."""
    if not read_if_whole(job.file):
        crew.tell(Progress("mark", 0, 1, "trajectories"))
        list(crew.rollouts("mark", [job]))
    return read_tensors(job.file).about["steps"]


def _train(play: PlayJob, crew: Crew) -> None:
    for _, status in dream(crew, play):
        crew.tell(_progress(play, status))


def _progress(play: PlayJob, status: Status) -> Progress:
    job = play.learner
    if status.steps < job.prefill_steps:
        return Progress("prefill", status.steps, job.prefill_steps, "steps")
    if status.updates <= job.train.pretrain and status.steps == job.prefill_steps + job.guide_steps:
        return Progress("pretrain", status.updates, job.train.pretrain, "updates", status.metrics)
    return Progress("train", status.steps, job.steps, "steps", {"updates": status.updates, **status.metrics})
