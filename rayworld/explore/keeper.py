"""The archive's keeper: it hands out orders within the budget, merges the reports, and takes snapshots."""

import itertools
import operator
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from rayworld.data.tensors import TensorFile
from rayworld.explore.archive import Archive
from rayworld.explore.cells import Grid, Keys
from rayworld.explore.jobs import ARCHIVE, ExploreJob
from rayworld.explore.messages import NEWS, Orders, Report, Start, Tally, reset_seed_of
from rayworld.explore.news import News
from rayworld.explore.regrid import Regridding
from rayworld.explore.snapshots import Snapshots, furthest_archive
from rayworld.explore.table import CURRENT, Slots
from rayworld.explore.tree import Nodes

FEWEST_WALKS = 32
"""Small batches act on the latest finds. They grow with the explorers, so that the keeper's calls do not."""
WALKS_AN_EXPLORER = 0.5
WALKS_FROM_RESET = 8  # They are longer.
PLAY_OUT_SHARE = 0.015
_LEAST_LIMIT = 1_000
_RECENT_BATCHES = 25
_NO_SLOTS = np.zeros(0, np.int64)


class _Ticket(NamedTuple):
    explorer: str
    orders: Orders
    keys: Keys
    nodes: Nodes  # Pruning renumbers these.
    era: int


class Status(NamedTuple):
    steps: int
    cells: int
    best_score: float
    return_rate: float  # Of the latest walks.


class Keeper:
    def __init__(self, job: ExploreJob) -> None:
        settings = self._settings = job.settings
        if found := furthest_archive(job):
            stored = found[1]
            self.archive, self._tally = Archive.restore(stored, settings.select), Tally(**stored.about["tally"])
            self._regridding, self._seconds = Regridding(**stored.about["regridding"]), stored.about["seconds"]
            self._history = stored.arrays["history"].tolist()
        else:
            cells = settings.cells
            grid = Grid(cells.width, cells.height, cells.depth, cells.scene if cells.kind == "tiles" else 0)
            self.archive, self._tally = Archive(settings.select, grid, settings.reset_seed), Tally()
            self._regridding, self._seconds, self._history = Regridding(), 0.0, [[0, 0, 0]]
        self._rng = np.random.default_rng([settings.seed, self._tally.steps])
        self._tickets: dict[int, _Ticket] = {}
        self._numbers, self._reserved, self._era = itertools.count(), 0, 0  # An era lasts as long as a grid.
        self._playing_out: int | None = None  # The ticket that is doing so.
        self._searching: int | None = None
        self._present: set[str] = set()
        self._dismissed: set[str] = set()
        self._expected = job.explorers
        self._news = News()
        self._recent: deque[Tally] = deque(maxlen=_RECENT_BATCHES)
        self._clock: float | None = None
        self._snapshots = Snapshots(job.folder / ARCHIVE, self._content)

    def exchange(self, explorer: str, report: Report | None) -> Orders | None:
        """None when the whole budget is spent or handed out."""
        now = time.monotonic()
        self._seconds, self._clock = self._seconds + now - (self._clock or now), now
        refused = self._merge(report) if report and report.ticket in self._tickets else _NO_SLOTS
        self._snapshots.save_if_due()
        return None if explorer in self._dismissed else self._order(explorer, refused)

    def dismiss(self, explorer: str) -> None:
        """Take back the orders of one that has died. A last call of its own may still be on the way."""
        self._dismissed.add(explorer)
        self._present.discard(explorer)
        for number in [number for number, ticket in self._tickets.items() if ticket.explorer == explorer]:
            self._close(number)

    def status(self) -> Status:
        rate = sum(each.arrivals for each in self._recent) / max(sum(each.walks for each in self._recent), 1)
        return Status(self._tally.steps, len(self.archive), self.archive.best.score, rate)

    def finish(self) -> dict[str, Any]:
        """Take the last snapshot, and say what was found."""
        self._snapshots.save()
        archive, tally = self.archive, self._tally
        seed, *actions = archive.tree.rows["action"][archive.tree.path(archive.best.node)].tolist()
        return {
            "steps": tally.steps,
            "return_steps": tally.return_steps,
            "return_rate": tally.arrivals / max(tally.walks, 1),
            "cells": int(max(cells for _, cells, _ in self._history)),
            "grid": archive.grid._asdict(),
            "best_score": archive.best.score,
            "best_score_steps": int(next(steps for steps, _, score in self._history if score == archive.best.score)),
            "steps_per_second": round(tally.steps / self._seconds),
            "waited_seconds": round(tally.waited_seconds, 2),
            "reset_seed": seed,
            "best_actions": actions,
        }

    def _close(self, number: int) -> _Ticket:
        ticket = self._tickets.pop(number)
        self._reserved -= ticket.orders.limit
        return ticket

    def _merge(self, report: Report) -> Slots:
        """Returns the cells about which the explorer has proved to be out of date."""
        ticket, archive, finds, refused = self._close(report.ticket), self.archive, report.finds, _NO_SLOTS
        self._tally = Tally._make(map(operator.add, self._tally, report.tally))
        self._recent.append(report.tally)
        parents = ticket.nodes[finds.origins]
        if self._settings.return_by == "policy":
            parents[:] = archive.tree.reset(reset_seed_of(self._settings, ticket.orders.seed))
        visits = archive.add_paths(finds, parents, self._rng)
        if ticket.era == self._era:
            changed, refused = archive.add_cells(finds, visits, ticket.keys)
            self._news.post(changed)

        steps, cells, score = self._tally.steps, len(archive), archive.best.score
        if steps >= min(1.002 * self._history[-1][0], self._settings.steps) or score > self._history[-1][2]:
            self._history.append([steps, cells, score])
        if report.found_grid:
            self._regridding.searched(steps)
        under_way = len(self._tickets) * sum(each.steps for each in self._recent) // len(self._recent)
        reviewed = self._regridding.review(
            self._settings.cells, archive.grid, steps=steps, cells=cells, score=score, under_way=under_way
        )
        if (grid := report.found_grid or reviewed) != archive.grid:
            archive.change_grid(grid, self._rng)
            self._era, self._news = self._era + 1, News()
        return refused

    def _order(self, explorer: str, refused: Slots) -> Orders | None:
        self._present.add(explorer)
        archive, tally = self.archive, self._tally
        free = self._settings.steps - tally.steps - self._reserved
        if free <= 0:
            return None
        # Each explorer holds two orders, and what they set aside must leave the others enough.
        share = max(free // (2 * max(self._expected, len(self._present))), _LEAST_LIMIT)
        restores = self._settings.return_by == "snapshot"
        walks = max(FEWEST_WALKS if restores else WALKS_FROM_RESET, int(WALKS_AN_EXPLORER * len(self._present)))
        cells = archive.choose(min(walks, share * (tally.walks + 1) // (tally.steps + 1) + 1), self._rng)
        first_return = 0 if restores else 2 * int(cells["length"][0])
        number = next(self._numbers)
        if self._playing_out not in self._tickets and tally.play_out_steps <= PLAY_OUT_SHARE * tally.steps:
            self._playing_out = number
        wants_search = self._regridding.wants_search(self._settings.cells, tally.steps, len(archive))
        if wants_search and self._searching not in self._tickets:
            self._searching = number
        orders = Orders(
            ticket=number,
            starts=list(map(self._start, cells[["key", "status", "score", "length", "node"]].tolist())),
            limit=min(free, share + first_return),
            seed=int(self._rng.integers(2**31)),
            grid=archive.grid,
            news=self._news.tell(explorer, archive.cells, refused),
            best=(archive.best.score, -archive.best.length),
            play_out=self._playing_out == number,
            search=self._searching == number,
        )
        kept = orders._replace(starts=[], news=np.zeros(0, NEWS))
        self._tickets[number] = _Ticket(explorer, kept, cells["key"].copy(), cells["node"].copy(), self._era)
        self._reserved += orders.limit
        return orders

    def _start(self, cell: tuple[int, int, float, int, int]) -> Start:
        key, status, score, length, node = cell
        if self._settings.return_by == "snapshot":
            way: Any = self.archive.snapshots.get(node)
        else:
            tree = self.archive.tree
            way = tree.rows["mark" if self._settings.return_by == "policy" else "action"][tree.path(node)[1:]]
        return Start(key if length and status == CURRENT else None, score, length, way)

    def _content(self) -> TensorFile:
        self.archive.prune([ticket.nodes for ticket in self._tickets.values()])
        arrays, about = self.archive.export()
        progress = {
            "tally": self._tally._asdict(),
            "regridding": dict(vars(self._regridding)),
            "seconds": self._seconds,
        }
        history = np.array(self._history, np.float64)
        return TensorFile({**arrays, "history": history}, {**about, **progress, "settings": self._settings.flat()})
