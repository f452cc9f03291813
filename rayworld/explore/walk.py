"""One try from one cell: its steps, and the visits that may be better than the archive's."""

import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rayworld.data.images import Image
from rayworld.envs.pixels.game import Game
from rayworld.explore.cells import Keys
from rayworld.explore.messages import Start
from rayworld.explore.mirror import Mirror
from rayworld.explore.settings import WalkSettings

NO_KEYS = np.zeros(0, np.int64)
_LONGEST_HOLD, _MEAN_LONG_HOLD = 30, 20
_PLAY_OUT_STEPS = 2_000


class Visit(NamedTuple):
    steps: int  # Into the walk.
    score: float
    keys: Keys
    snapshot: bytes = b""
    safety: float = 0.0


class Senses(NamedTuple):
    """What all the walks of a batch share."""

    game: Game
    keys_of: Callable[[Image], Keys]
    known: Mirror
    settings: WalkSettings
    return_by: str


def mark_of(keys: Keys, score: float) -> int:
    return int(keys[0]) ^ hash(score)


class Walk:
    """The game must be at the start. The walk is over after `limit` steps at the latest."""

    def __init__(self, senses: Senses, start: Start, limit: int) -> None:
        self._senses, self._limit, self.start, self.score = senses, limit, start, start.score
        self.steps: list[tuple[int, float, int]] = []  # Of STEP.
        self.peak = Visit(0, start.score, NO_KEYS)
        self.is_over, self.died, self.terminated, self._truncated = limit <= 0, False, False, False
        self._visits: list[Visit] = []
        self._touched: list[tuple[int, Keys]] = []  # Each with its step.
        self._frame: Image | None = None
        self._news_at = 0
        senses.known.begin_walk()

    def step(self, action: int, *, looks: bool = True) -> None:
        reward, self._frame = self._play(action), None
        mark = self._look(has_gained=reward > 0) if (looks or reward > 0) and not (self.died or self._truncated) else 0
        self.steps.append((action, reward, mark))

    def _play(self, action: int) -> float:
        reward, lost_life, self.terminated, self._truncated = self._senses.game.step(action)
        self.score += reward
        if self.score > self.peak.score:
            self.peak = Visit(len(self.steps) + 1, self.score, NO_KEYS)
        self.died |= self.terminated or (lost_life and not self._senses.settings.past_death)
        self.is_over = self.died or self._truncated or len(self.steps) + 1 >= self._limit
        return reward

    def _look(self, *, has_gained: bool) -> int:
        game, keys_of, known, _, return_by = self._senses
        if has_gained:
            known.begin_spell()
        self._frame = game.frame()
        keys, now = keys_of(self._frame), len(self.steps) + 1
        touched, bettered, is_news = known.meet(keys, (self.score, 1.0, -self.start.length - now))
        self._touched.append((now, touched))
        if is_news:
            self._news_at = now
        if len(bettered):
            self._visits.append(Visit(now, self.score, bettered, game.snapshot() if return_by == "snapshot" else b""))
        return mark_of(keys, self.score) if return_by == "policy" else 0

    def _random_actions(self, rng: np.random.Generator) -> Iterator[int]:
        """Mixed holds are as often from 1 to 3 steps as from 10 to 30: enough to aim a jump, and to climb a ladder.

        In a game of turns, an action that has come full circle has nothing more to show.
        """
        holds = self._senses.settings.holds
        while True:
            action, frames = int(rng.integers(self._senses.game.actions)), set()
            hold = rng.geometric(1 / _MEAN_LONG_HOLD) if holds == "long" else int(_LONGEST_HOLD ** rng.random())
            for _ in range(hold):
                if holds == "active" and self._frame is not None:
                    if (checksum := zlib.crc32(self._frame.data)) in frames:
                        break
                    frames.add(checksum)
                yield action

    def wander(self, rng: np.random.Generator) -> None:
        """For as long as it keeps finding cells."""
        settings, began = self._senses.settings, len(self.steps)
        self._news_at, phase = began, int(rng.integers(settings.stride))
        for done, action in zip(range(began, began + settings.longest), self._random_actions(rng), strict=False):
            if self.is_over or done >= self._news_at + settings.patience:
                break
            self.step(action, looks=done % settings.stride == phase)

    def settle(self) -> tuple[list[Visit], Keys]:
        """The visits that are better now that their safety is known, and the keys that count as seen.

        A fall is fatal many steps before the life is lost. Were its frames as good as any others, they would take
        over the cells below a ledge, being the quickest way there, and wear out their counts.
        """
        known, margin, end = self._senses.known, self._senses.settings.margin, len(self.steps)
        visits = []
        for visit in self._visits:
            safety = min((end - visit.steps) / margin, 1.0) if margin else 1.0
            if len(keys := known.claim(visit.keys, (visit.score, safety, -self.start.length - visit.steps))):
                visits.append(visit._replace(keys=keys, safety=safety))
        last = end - margin // 2 - 1 if self.died else end
        touched = np.concatenate([NO_KEYS, *(keys for step, keys in self._touched if step <= last)])
        return visits, touched[touched != (self.start.key or 0)]  # The start was counted when it was chosen.

    def play_out(self, rng: np.random.Generator) -> None:
        """Go on to the end of the game, so that a model can learn how lives and games are lost."""
        limit, actions = min(self._limit, len(self.steps) + _PLAY_OUT_STEPS), self._random_actions(rng)
        while not (self.terminated or self._truncated) and len(self.steps) < limit:
            action = next(actions)
            self.steps.append((action, self._play(action), 0))
