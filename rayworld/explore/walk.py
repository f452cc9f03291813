"""One try from one cell: its steps, and the visits that may be better than the archive's."""

import math
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rayworld.data.images import Image
from rayworld.envs.pixels.game import Game
from rayworld.explore.cells import Keys
from rayworld.explore.messages import Start
from rayworld.explore.settings import WalkSettings

Rank = tuple[float, float, int]
"""A visit's score, its safety, and minus its length: the greater is the better."""
UNKNOWN: Rank = (-math.inf, 0.0, 0)
_LONGEST_HOLD, _MEAN_LONG_HOLD = 30, 20
_PLAY_OUT_STEPS = 2_000


class Visit(NamedTuple):
    steps: int  # Into the walk.
    score: float
    keys: list[int]
    snapshot: bytes = b""
    safety: float = 0.0


class Senses(NamedTuple):
    """What all the walks of a batch share."""

    game: Game
    keys_of: Callable[[Image], Keys]
    known: dict[int, Rank]  # The archive, as far as this explorer knows it.
    settings: WalkSettings
    takes_snapshots: bool


def mark_of(keys: Keys, score: float) -> int:
    return int(keys[0]) ^ hash(score)


class Walk:
    """The game must be at the start. The walk is over after `limit` steps at the latest."""

    def __init__(self, senses: Senses, start: Start, limit: int) -> None:
        self._senses, self._limit, self.start, self.score = senses, limit, start, start.score
        self.steps: list[tuple[int, float, int]] = []  # Of STEP.
        self.peak = Visit(0, start.score, [])
        self.is_over, self.died, self.terminated, self._truncated = limit <= 0, False, False, False
        self._visits: list[Visit] = []
        self._touched: dict[int, int] = {}  # When each key was first touched.
        self._met: set[int] = set()  # Keys met since the score last rose.
        self._keys: Keys | None = None
        self._frame: Image | None = None
        self._news_at = 0

    def step(self, action: int, *, looks: bool = True) -> None:
        reward, self._frame = self._play(action), None
        mark = self._look(has_gained=reward > 0) if (looks or reward > 0) and not (self.died or self._truncated) else 0
        self.steps.append((action, reward, mark))

    def _play(self, action: int) -> float:
        reward, lost_life, self.terminated, self._truncated = self._senses.game.step(action)
        self.score += reward
        if self.score > self.peak.score:
            self.peak = Visit(len(self.steps) + 1, self.score, [])
        self.died |= self.terminated or (lost_life and not self._senses.settings.past_death)
        self.is_over = self.died or self._truncated or len(self.steps) + 1 >= self._limit
        return reward

    def _look(self, *, has_gained: bool) -> int:
        game, keys_of, known, _, takes_snapshots = self._senses
        self._frame = game.frame()
        keys, now, score = keys_of(self._frame), len(self.steps) + 1, self.score
        if has_gained:
            self._met.clear()
        changed = keys if has_gained or self._keys is None else keys[keys != self._keys]
        self._keys, hoped, better = keys, (score, 1.0, -self.start.length - now), []
        for key in changed.tolist():
            if key not in self._met:
                self._met.add(key)
                rank = known.get(key, UNKNOWN)
                if rank[0] <= score:  # A cell is no less promising for being passed with a lower score.
                    self._touched.setdefault(key, now)
                    if rank < hoped:
                        better.append(key)
                        self._news_at = now if rank[0] < score else self._news_at
        if better:
            self._visits.append(Visit(now, score, better, game.snapshot() if takes_snapshots else b""))
        return mark_of(keys, score)

    def _random_actions(self, rng: np.random.Generator) -> Iterator[int]:
        """Mixed holds are as often from 1 to 3 steps as from 10 to 30: enough to aim a jump, and to climb a ladder.

        In a game of turns, an action that has come full circle has nothing more to show.
        """
        holds = self._senses.settings.holds
        while True:
            action, frames = int(rng.integers(self._senses.game.actions)), set()
            for _ in range(
                rng.geometric(1 / _MEAN_LONG_HOLD) if holds == "long" else int(_LONGEST_HOLD ** rng.random())
            ):
                if holds == "active" and self._frame is not None:
                    if (checksum := zlib.crc32(self._frame.data)) in frames:
                        break
                    frames.add(checksum)
                yield action

    def wander(self, rng: np.random.Generator) -> None:
        """For as long as it keeps finding cells."""
        settings, began = self._senses.settings, len(self.steps)
        self._news_at, actions, phase = began, self._random_actions(rng), int(rng.integers(settings.stride))
        while not self.is_over and len(self.steps) < min(self._news_at + settings.patience, began + settings.longest):
            self.step(next(actions), looks=len(self.steps) % settings.stride == phase)

    def settle(self) -> tuple[list[Visit], list[int]]:
        """The visits that are better now that their safety is known, and the keys that count as seen.

        A fall is fatal many steps before the life is lost. Were its frames as good as any others, they would take
        over the cells below a ledge, being the quickest way there, and wear out their counts.
        """
        known, margin, end = self._senses.known, self._senses.settings.margin, len(self.steps)
        visits = []
        for visit in self._visits:
            safety = min((end - visit.steps) / margin, 1.0) if margin else 1.0
            rank = (visit.score, safety, -self.start.length - visit.steps)
            if keys := [key for key in visit.keys if known.get(key, UNKNOWN) < rank]:
                known.update(dict.fromkeys(keys, rank))
                visits.append(visit._replace(keys=keys, safety=safety))
        last = end - margin // 2 - 1 if self.died else end
        return visits, [key for key, when in self._touched.items() if when <= last and key != self.start.key]

    def play_out(self, rng: np.random.Generator) -> None:
        """Go on from a lost life to the end of the game, so that a model can learn both."""
        limit, actions = min(self._limit, len(self.steps) + _PLAY_OUT_STEPS), self._random_actions(rng)
        while not (self.terminated or self._truncated) and len(self.steps) < limit:
            action = next(actions)
            self.steps.append((action, self._play(action), 0))
