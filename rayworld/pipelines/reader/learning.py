"""The stages that end in a run's weights: collection and training, once or in rounds."""

from typing import Any

from rayworld.base.errors import DamagedFileError
from rayworld.data.storage import Location
from rayworld.data.study import WEIGHTS
from rayworld.data.tensors import TensorFile, read_if_whole, read_tensors, write_tensors
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.pipelines.reader.collection import collect
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.reader.jobs import TrainJob
from rayworld.report.progress import Progress
from rayworld.runtime.impala_jobs import ImpalaJob
from rayworld.runtime.stages import Crew


def learn(run: ReaderRun, crew: Crew) -> dict[str, Any]:
    """Returns what training measured."""
    about = {"tag": run.weights_tag, "settings": run.settings.flat(), "game": run.game.describe()}
    about |= {"moves": list(run.game.moves), "code": crew.site.code}
    candidates = (_current(run, folder / WEIGHTS) for folder in (run.folder, *run.relatives))
    if found := next(filter(None, candidates), None):
        write_tensors(run.folder / WEIGHTS, TensorFile(found.arrays, {**found.about, **about}))
    elif run.settings.method == "txt2pi":
        _train_by_playing(run, crew, about)
    else:
        crew.regulars.share(first=_rehearse_learning)
        for rounds in range(1, run.settings.collect.rounds + 1):
            if not _current(run, run.weights_after(rounds)):
                _collect_and_train(run, crew, rounds, about)
    summary = read_tensors(run.folder / WEIGHTS).about["summary"]
    if run.settings.method == "txt2pi":
        return summary
    return {**summary, "dataset": run.dataset.address.removeprefix(f"{run.out}/")}


def _current(run: ReaderRun, weights: Location) -> TensorFile | None:
    stored = read_if_whole(weights)
    return stored if stored and stored.about["tag"] == run.weights_tag else None


def _train_by_playing(run: ReaderRun, crew: Crew, about: dict[str, Any]) -> None:
    settings = run.settings
    assert isinstance(run.game, GameSpec)
    job = ImpalaJob(
        folder=run.folder,
        relatives=run.relatives,
        about=about,
        lineage=run.lineage,
        game=run.game,
        until=settings.frames,
        train=settings.train,
        spare_cores=crew.cores - settings.train.threads,
        seed=settings.seed,
        gpu=crew.gpu > 0,
    )
    crew.tell(Progress("train", 0, settings.frames, "frames"))
    for frames, figures in crew.train(job):
        crew.tell(Progress("train", min(frames, settings.frames), settings.frames, "frames", figures))


def _collect_and_train(run: ReaderRun, crew: Crew, rounds: int, about: dict[str, Any]) -> None:
    if run.data:
        _train(run, crew, rounds, about)
        return
    collect(run, crew, rounds)
    try:
        _train(run, crew, rounds, about)
    except DamagedFileError:
        collect(run, crew, rounds, verify=True)
        _train(run, crew, rounds, about)


def _train(run: ReaderRun, crew: Crew, rounds: int, about: dict[str, Any]) -> None:
    settings = run.settings
    job = TrainJob(
        folder=run.folder,
        relatives=run.relatives,
        weights=run.weights_after(rounds),
        about=about,
        lineage=run.lineage,
        data=run.dataset,
        frames=run.frames_by(rounds),
        until=run.updates_by(rounds),
        model=settings.model,
        train=settings.train,
        seed=settings.seed,
        gpu=crew.gpu > 0,
        spare_core=crew.regulars.has_spare_core(),
    )
    crew.regulars.share(second=_rehearse_planning if rounds == 1 else None)
    crew.tell(Progress("train", run.updates_by(rounds - 1), settings.train.updates, "updates"))
    for updates, losses in crew.train(job):
        crew.tell(Progress("train", updates, settings.train.updates, "updates", losses))


def _rehearse_learning() -> None:
    from rayworld.reader.rehearsal import rehearse_learning  # Deferred: a trial needs no torch.

    rehearse_learning()


def _rehearse_planning() -> None:
    import rayworld.report.plan_picture  # noqa: F401 (this actor later draws the plans)
    from rayworld.reader.rehearsal import rehearse_planning

    rehearse_planning()
