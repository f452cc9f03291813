"""One archive actor under the traffic of 256 explorers, replayed from batches recorded on Montezuma's Revenge.

The batches are from the start of a run, when most is found. They are sent again and again: under other keys until
the archive is full, and with ever shorter trajectories, so that their claims keep winning.
"""

import itertools
import tempfile
import time
from collections import deque

import numpy as np
import psutil

from rayworld.data.storage import Location
from rayworld.explore.explorer import Explorer
from rayworld.explore.jobs import ExploreJob
from rayworld.pipelines.explore.recipes import read_recipes
from rayworld.runtime import cluster, exploring

EXPLORERS, CELLS, RECORDED_STEPS, SECONDS = 256, 100_000, 80_000, 30
NAMES = [str(index) for index in range(EXPLORERS)]


def job_in(folder, kind="tiles"):
    return ExploreJob(
        settings=read_recipes([{"steps": 10**12, "cells.kind": kind}])[0].resolved,
        folder=Location.parse(folder),
        explorers=EXPLORERS,
    )


def record(job):
    """Reports of the size that so many explorers are asked for, the cells in them, and one explorer's speed."""
    keeper, explorer = job.start(), Explorer(job.settings)
    for name in NAMES:
        orders = keeper.exchange(name, None)
    explorer.follow(orders._replace(limit=10))  # Compiles.
    reports, seconds = [], 0.0
    while keeper.status().steps < RECORDED_STEPS:
        began = time.perf_counter()
        reports.append(explorer.follow(orders))
        seconds += time.perf_counter() - began
        orders = keeper.exchange(name, reports[-1])
    return reports, keeper.status().cells, keeper.status().steps / seconds


def traffic(reports, salts):
    for lap in itertools.count():
        for report in reports:
            finds, salt = report.finds, lap % salts
            visits = finds.visits.copy()
            visits["length"] -= 1_000 * lap
            yield report._replace(
                finds=finds._replace(visits=visits, claims=finds.claims ^ salt, touched=finds.touched ^ salt)
            )


def sustain(job, reports, salts):
    """Steps and batches a second, once the archive is full; its cells; and the actor's peak memory."""
    archive = exploring.ray.remote(exploring.Archive).remote()
    archive.start.remote(job)
    process = psutil.Process(exploring.answer(archive.__ray_call__.remote(lambda _: psutil.Process().pid)))
    asked = deque((name, archive.exchange.remote(name, None)) for name in NAMES * 2)
    began, before, batches, peak = None, 0, 0, 0
    for count, report in enumerate(traffic(reports, salts)):
        name, call = asked.popleft()
        orders = exploring.answer(call)
        finds = report.finds._replace(origins=report.finds.origins % len(orders.starts))  # The first orders are short.
        asked.append((name, archive.exchange.remote(name, report._replace(ticket=orders.ticket, finds=finds))))
        peak = max(peak, process.memory_info().rss)
        if began is None and count >= len(reports) * salts + len(asked):
            before, began, batches = exploring.answer(archive.status.remote()).steps, time.monotonic(), count
        if began and time.monotonic() > began + SECONDS:
            status, seconds = exploring.answer(archive.status.remote()), time.monotonic() - began
            return (status.steps - before) / seconds, (count - batches) / seconds, status.cells, peak
    raise AssertionError


def selection_times(job, reports):
    archive, rng, wanted = job.start().archive, np.random.default_rng(0), 1_000
    for report in traffic(reports, 10**6):
        finds = report.finds
        archive.add_cells(finds, finds.visits, np.zeros(EXPLORERS, np.int64))
        if len(archive) >= wanted:
            began = time.perf_counter()
            for _ in range(200):
                archive.choose(128, rng)
            yield len(archive), (time.perf_counter() - began) / (200 * 128)
            if (wanted := 10 * wanted) > 10 * CELLS:
                return


def main():
    with tempfile.TemporaryDirectory() as folder:
        reports, cells, rate = record(job_in(f"{folder}/recorded"))
        for size, seconds in selection_times(job_in(f"{folder}/selection"), reports):
            print(f"{seconds * 1e6:10.2f}  µs to choose one of {size:,} cells")
        with cluster.connect(0):
            job = job_in(f"{folder}/replayed", "fixed")  # Or it would take the repeats for a stall, and start afresh.
            steps, batches, cells, peak = sustain(job, reports, -(-CELLS // cells))
    print(f"{rate:10,.0f}  steps/s, one explorer")
    print(f"{steps:10,.0f}  steps/s merged, in {batches:,.0f} batches: {steps / rate:,.0f} explorers' worth")
    print(f"{peak / 1e9:10.2f}  GB at most, with {cells:,} cells")


if __name__ == "__main__":
    main()
