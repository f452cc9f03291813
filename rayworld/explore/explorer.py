"""An explorer: it returns to each cell that it is sent to, and walks on from there."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from rayworld.base.arrays import starts_of
from rayworld.data.images import Image
from rayworld.envs.pixels.opening import not_repeatable, open_game
from rayworld.explore.cells import Grid, Keys
from rayworld.explore.grid_search import FrameSample
from rayworld.explore.messages import Finds, Orders, Report, Start, Tally, reset_seed_of
from rayworld.explore.mirror import Mirror
from rayworld.explore.settings import ExploreSettings
from rayworld.explore.table import VISIT
from rayworld.explore.tree import STEP
from rayworld.explore.walk import NO_KEYS, Senses, Visit, Walk

if TYPE_CHECKING:
    from rayworld.explore.navigator import Navigator

_RESET = Start(None, 0.0, 0, None)


class Explorer:
    def __init__(self, settings: ExploreSettings) -> None:
        self._settings, self._game = settings, open_game(settings.env, sticky=settings.sticky)
        self._game.reset(settings.reset_seed)
        self._at_reset = self._game.snapshot() if self._game.can_restore else b""
        self._known = Mirror()
        self._grid = Grid(0, 0, 0)
        self._sample = FrameSample() if settings.cells.kind == "dynamic" else None
        self.navigator: Navigator | None = None
        if settings.return_by == "policy":
            from rayworld.explore import navigator  # Deferred: the other ways back need no torch.

            self.navigator = navigator.Navigator(settings, self._game.actions)

    def follow(self, orders: Orders) -> Report:
        self._catch_up(orders)
        settings, rng, tally = self._settings, np.random.default_rng(orders.seed), Counter[str]()
        senses = Senses(self._game, self._keys_of, self._known, settings.walk, settings.return_by)
        walks, touches = [], [NO_KEYS]
        for start in orders.starts:
            if tally["steps"] >= orders.limit:
                break
            walk, replayed, arrived = self._return_to(start, senses, orders, orders.limit - tally["steps"], rng)
            tally.update(walks=1, arrivals=arrived, return_steps=replayed + len(walk.steps))
            walk.wander(rng)
            visits, touched = walk.settle()
            if self.navigator and visits:
                self.navigator.demonstrate(walk, visits[-1].steps)
            # Some deaths take longer than a walk lasts, so that none is ever seen to die.
            if orders.play_out and (walk.died or start is orders.starts[-1]) and not tally["play_out_steps"]:
                before = len(walk.steps)
                walk.play_out(rng)
                tally["play_out_steps"] = len(walk.steps) - before
            if (walk.peak.score, -walk.start.length - walk.peak.steps) > orders.best and walk.peak.steps:
                visits.append(walk.peak)
            tally["steps"] += replayed + len(walk.steps)
            touches.append(touched)
            walks.append((walk, visits))
        found = self._sample.search(self._grid, rng) if self._sample and orders.search else None
        return Report(orders.ticket, Tally(**tally), _pack(walks, touches), found)

    def _catch_up(self, orders: Orders) -> None:
        if orders.grid != self._grid:
            self._grid, self._known = orders.grid, Mirror()
        self._known.hear(orders.news)

    def _keys_of(self, frame: Image) -> Keys:
        if self._sample:
            self._sample.consider(frame)
        if self.navigator:
            self.navigator.see(frame)
        return self._grid.keys(frame)

    def _return_to(
        self, start: Start, senses: Senses, orders: Orders, limit: int, rng: np.random.Generator
    ) -> tuple[Walk, int, bool]:
        """The walk so far, the steps that were replayed before it, and whether it is at the cell."""
        game, settings = self._game, self._settings
        if settings.return_by == "snapshot":
            game.restore(start.way or self._at_reset)
            return Walk(senses, start, limit), 0, True
        game.reset(reset_seed_of(settings, orders.seed))
        if self.navigator:
            walk = Walk(senses, _RESET._replace(key=start.key), limit)
            return walk, 0, self.navigator.steer(walk, senses, start.way, rng)
        replayed, score = min(start.length, limit), 0.0
        for action in start.way[:replayed].tolist() if replayed else ():
            reward, _, terminated, truncated = game.step(action)
            score += reward
            if terminated or truncated:
                raise not_repeatable(settings.env)
        arrived = replayed == start.length
        if arrived and (score != start.score or (start.key and start.key not in self._grid.keys(game.frame()))):
            raise not_repeatable(settings.env)
        return Walk(senses, start, limit - replayed), replayed, arrived


def _pack(walks: list[tuple[Walk, list[Visit]]], touches: list[Keys]) -> Finds:
    """Of the batch's deaths only one is reported: a finished game if there is one, with the highest score."""
    deaths = [walk for walk, _ in walks if walk.died]
    death = max(deaths, key=lambda walk: (walk.terminated, walk.score), default=None)
    origins, lengths, ending = [], [], None
    steps: list[tuple[int, float, int]] = []
    rows = []
    for origin, (walk, visits) in enumerate(walks):
        needed = len(walk.steps) if walk is death else max((visit.steps for visit in visits), default=0)
        if needed:
            before = len(steps) - 1
            rows += [(each.score, each.safety, walk.start.length + each.steps, before + each.steps) for each in visits]
            ending = (before + needed, walk.terminated) if walk is death else ending
            steps += walk.steps[:needed]
            origins.append(origin)
            lengths.append(needed)
    visits = [visit for _, visits in walks for visit in visits]
    touched, counts = np.unique(np.concatenate(touches), return_counts=True)
    return Finds(
        origins=np.array(origins, np.int64),
        step_bounds=starts_of(lengths),
        steps=np.array(steps, STEP),
        visits=np.array(rows, VISIT),
        snapshots=[visit.snapshot for visit in visits],
        claim_bounds=starts_of([len(visit.keys) for visit in visits]),
        claims=np.concatenate([NO_KEYS, *(visit.keys for visit in visits)]),
        touched=touched,
        touches=counts.astype(np.int32),
        ending=ending,
    )
