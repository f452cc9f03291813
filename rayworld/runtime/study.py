"""A study's runs as Tune trials.

A trial only coordinates: it sits on the head, holds no CPU, and hires actors for each stage. Stages resume from
their own files, so Tune keeps no state that outlives the command.
"""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.trainable import wrap_function

from rayworld.base.errors import RayworldError, StorageError
from rayworld.base.pacing import Pace
from rayworld.data.study import FAILED, FINISHED, RUNNING, Record
from rayworld.report.curves import Reporter
from rayworld.report.progress import Display, Progress
from rayworld.runtime.actors import Site
from rayworld.runtime.cluster import HEAD, Capacity, trials_that_fit
from rayworld.runtime.stages import Crew

_RESTARTS = 2
_TABLE_SECONDS = 60
_SAVE_SECONDS = 2
_ON_THE_HEAD = {HEAD: 0.001}
_NOT_SHOWN = ("Result logdir", "Using", "Logical resource")  # Tune's folder is scratch, and it sees no actor's cores.


class Assignment(NamedTuple):
    name: str
    execute: Callable[[Crew], dict[str, Any]]  # Returns what the run measured.
    record: Record


def run_trials(
    runs: Sequence[Assignment],
    *,
    site: Site,
    capacity: Capacity,
    threads: int,
    headline: str,
    display: Display,
    save: Callable[[], None],
) -> None:
    """Keep each run's record up to date, calling `save` every few seconds. A learner takes `threads` cores."""
    at_once = min(len(runs), max(capacity.cores() // threads, 1), trials_that_fit())
    gpu = capacity.gpu_share(at_once)

    def trial(config: dict[str, int]) -> None:
        run = runs[config["run"]]
        # Trials start in waves, and a last wave that is smaller has more cores for each.
        peers = min(at_once, len(runs) - config["run"] // at_once * at_once)
        try:
            tell = Reporter(site.study, run.name, _report)
            crew = Crew(name=run.name, site=site, capacity=capacity, peers=peers, gpu=gpu, tell=tell)
            outcome = {"status": FINISHED, **run.execute(crew)}
        except RayworldError as error:
            outcome = {"status": FAILED, "error": str(error)}
        tune.report({"stage": outcome["status"], "progress": "", headline: outcome.get(headline), "outcome": [outcome]})

    on_the_head = tune.with_resources(trial, tune.PlacementGroupFactory([_ON_THE_HEAD]))

    class Coordinator(wrap_function(on_the_head)):  # type: ignore[misc]
        __qualname__ = "Coordinator"  # Ray's dashboard shows this, and the repr.

        def __repr__(self) -> str:
            return self.trial_name

    logging.getLogger("ray.tune").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="rayworld-tune-") as scratch:
        tune.Tuner(
            Coordinator,
            param_space={"run": tune.grid_search(list(range(len(runs))))},
            tune_config=tune.TuneConfig(
                reuse_actors=capacity.is_private,  # A dashboard would go on showing the first trial's name.
                max_concurrent_trials=at_once,
                trial_name_creator=lambda each: runs[each.config["run"]].name,
            ),
            run_config=tune.RunConfig(
                name="rayworld",
                storage_path=scratch,
                verbose=1 if len(runs) > 1 else 0,
                progress_reporter=_StatusTable(display, headline),
                failure_config=tune.FailureConfig(max_failures=_RESTARTS),
                callbacks=[_Recorder(runs, display, save)],
            ),
        ).fit()


def _report(progress: Progress) -> None:
    print(f"{progress.stage}: {progress}", flush=True)  # To the trial's log in the dashboard.
    tune.report({"stage": progress.stage, "progress": progress.fraction, "update": [progress]})


class _Local:
    """Tune pickles its whole configuration, for a `restore` that is never called."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _StatusTable(_Local, tune.CLIReporter):
    def __init__(self, display: Display, headline: str) -> None:
        super().__init__(
            metric_columns=["stage", "progress", headline],
            parameter_columns=["run"],
            max_report_frequency=_TABLE_SECONDS,
            max_column_length=60,
            print_intermediate_tables=True,
        )
        self._display = display

    def _print(self, msg: str) -> None:
        self._display.say("\n".join(line for line in msg.splitlines() if not line.startswith(_NOT_SHOWN)))


class _Recorder(_Local, tune.Callback):
    """Tune counts a trial that never started as terminated, so a run is finished only by its own last report."""

    def __init__(self, runs: Sequence[Assignment], display: Display, save: Callable[[], None]) -> None:
        self._runs, self._display, self._save = runs, display, save
        self._clocks: dict[int, float] = {}
        self._pace = Pace(_SAVE_SECONDS)

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._update(trial, {"status": RUNNING})

    def on_trial_result(self, iteration: int, trials: list[Trial], trial: Trial, result: dict, **info: Any) -> None:
        # Wrapping a value in a list keeps Tune from treating its parts as metrics.
        if "outcome" in result:
            self._end(trial, result["outcome"][0])
        elif "update" in result:
            self._display.show(self._runs[trial.config["run"]].name, result["update"][0])
            self._update(trial, {})

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self._end(trial, {"status": FAILED, "error": str(trial.get_error()).strip()})

    def _end(self, trial: Trial, outcome: Record) -> None:
        self._update(trial, outcome)
        self._display.close(self._runs[trial.config["run"]].name)

    def _update(self, trial: Trial, fields: Record) -> None:
        index, now = trial.config["run"], time.monotonic()
        record = self._runs[index].record
        record.update(fields, seconds=round(record["seconds"] + now - self._clocks.get(index, now), 2))
        self._clocks[index] = now
        if self._pace.is_due:
            with self._pace.saving(), suppress(StorageError):  # The study's last save reports the cause.
                self._save()
