"""Taking a study's unfinished runs through Ray."""

from rayworld.base.interrupts import interrupt_on_signals
from rayworld.data.dataset import MANIFEST
from rayworld.data.study import ARCHIVES, DATASETS, REPORT, RUNS, Record
from rayworld.pipelines.ledger import Ledger
from rayworld.pipelines.pipeline import Home, Recipe
from rayworld.pipelines.request import Request
from rayworld.report.progress import Display
from rayworld.runtime import cluster
from rayworld.runtime.actors import Site


def run_on_ray(request: Request, left: list[tuple[Recipe, Home, Record]], ledger: Ledger, display: Display) -> None:
    work = request.pipeline.work([(recipe, home) for recipe, home, _ in left])
    site = Site(request.out, ledger.results.code)
    with cluster.connect(request.cpus, display.say):
        interrupt_on_signals()  # Ray has just put its own handler there.
        capacity = cluster.capacity(cpus=request.cpus, gpus=request.gpus, learner_cpus=work.threads)
        cluster.require_shared(request.out, ledger.lock, "--out")
        for data in work.datasets:
            cluster.require_shared(data, data / MANIFEST, "--data")
        from rayworld.runtime.study import Assignment, run_trials  # Tune is imported while Ray's agents start.

        runs = [Assignment(home.name, run, record) for run, (_, home, record) in zip(work.runs, left, strict=True)]
        try:
            ledger.save()
            (request.out / REPORT).delete()  # An interrupted command has no time to write another.
            # Only an earlier command can have left any.
            for folder in (RUNS, DATASETS, ARCHIVES) if len(ledger.results.invocations) > 1 else ():
                (request.out / folder).delete_drafts()
            if work.prepare:
                work.prepare(site, capacity, display)
            run_trials(
                runs,
                site=site,
                capacity=capacity,
                threads=work.threads,
                headline=request.pipeline.headline,
                display=display,
                save=ledger.save,
            )
        finally:
            ledger.close()  # Before Ray's slow shutdown: `ray job stop` allows three seconds.
