"""A study of one run or of many, from the request to the closing table."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Sequence

from rayworld.base.errors import RayworldError
from rayworld.data.lock import write_lock
from rayworld.data.storage import Location
from rayworld.data.study import FINISHED, PENDING, REPORT, Record, Results
from rayworld.pipelines.ledger import Ledger
from rayworld.pipelines.pipeline import Home, Pipeline, Recipe
from rayworld.pipelines.provenance import invocation
from rayworld.pipelines.request import Request
from rayworld.pipelines.resume import enrol, open_results
from rayworld.report.progress import Display
from rayworld.report.summary import closing_words


def run_study(request: Request, arguments: Sequence[str]) -> None:
    """Raises unless every requested run ends up finished."""
    pipeline, out, started = request.pipeline, request.out, time.monotonic()
    enrol(request, open_results(pipeline, out))  # Refuses a conflict at once, without waiting for the lock.
    with Display() as display, write_lock(out, say=display.say, on_loss=_interrupt) as lock:
        results = open_results(pipeline, out)
        relatives = _folders_by_lineage(pipeline, results)
        records = enrol(request, results)
        ledger, left = Ledger(pipeline, out, lock, results, records), _unfinished(request, records, relatives)
        display.say(f"Study {out}: {len(left)} of {len(records)} runs to do")
        if left:
            # Deferred: Ray takes seconds to import, and neither bad input nor a finished study needs it.
            from rayworld.pipelines.trials import run_on_ray

            results.invocations.append(invocation(arguments))
            try:
                run_on_ray(request, left, ledger, display)
            except KeyboardInterrupt:
                display.say(_shortfall(records))
                raise
        else:
            ledger.close()
        display.say(closing_words(out, ledger.summary(), results.runs, records, time.monotonic() - started))
        if left or not (out / REPORT).exists():
            _write_report(pipeline, out, results)
    if any(record["status"] != FINISHED for record in records):
        raise RayworldError(_shortfall(records))


def _write_report(pipeline: Pipeline, out: Location, results: Results) -> None:
    from rayworld.pipelines.chapter import chapter_of  # Deferred: bad input needs no matplotlib.
    from rayworld.report.page import page

    (out / REPORT).write(page([chapter_of(pipeline, out, results)]))


def _shortfall(records: list[Record]) -> str:
    causes = [f"{each['path']}: {each.get('error', each['status'])}" for each in records if each["status"] != FINISHED]
    return "\n  ".join([f"{len(causes)} of {len(records)} runs did not finish; the same command continues", *causes])


def _interrupt() -> None:
    os.kill(os.getpid(), signal.SIGTERM)


def _folders_by_lineage(pipeline: Pipeline, results: Results) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for record in (*results.runs, *results.superseded):
        if record["status"] != PENDING:
            paths[pipeline.lineage(record["settings"])].append(record["path"])
    return paths


def _unfinished(
    request: Request, records: list[Record], relatives: dict[str, list[str]]
) -> list[tuple[Recipe, Home, Record]]:
    left = []
    for recipe, record in zip(request.recipes, records, strict=True):
        if record["status"] != FINISHED:
            paths = relatives[request.pipeline.lineage(record["settings"])]
            folders = tuple(request.out / path for path in paths if path != record["path"])
            left.append((recipe, Home(request.out, record["path"], folders), record))
    return left
