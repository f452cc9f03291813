"""Training episodes that start part of the way along the archive's best trajectory, and last while they gain on it."""

import numpy as np

from rayworld.data.recordings import Recording
from rayworld.dreamer.guide import LOST, Guide
from rayworld.envs.pixels.opening import open_game
from rayworld.rollout.pixels.seat import Seat

REWARDS_AHEAD = 2
FROM_RESET = 0.1
"""The share that starts from a true reset, whose idle ticks and layouts the trajectory has only one of."""
AFTER_DEATH = 0.3
"""The share that goes on after a lost life, which the trajectory never shows."""


class Starts:
    def __init__(self, env: str, best: Recording, guide: Guide, stay: int) -> None:
        self._seed, self._actions, self._guide, self._stay = best.seed, best.actions[1:].tolist(), guide, stay
        self._scores, self._rewarded = best.rewards.cumsum(), np.flatnonzero(best.rewards > 0)
        self._furthest: dict[Seat, tuple[int, int]] = {}  # A place on the trajectory, and the step that reached it.
        self._snapshots: list[bytes] = []
        game = open_game(env)
        if game.can_restore:
            game.reset(self._seed)
            for action in self._actions:
                self._snapshots.append(game.snapshot())
                game.step(action)

    def reach(self, score: float) -> int:
        """The steps of the trajectory that are of use to a policy with this score: up to the next few rewards."""
        ahead = self._rewarded[self._scores[self._rewarded] > score]
        return int(ahead[REWARDS_AHEAD - 1]) if len(ahead) > REWARDS_AHEAD else len(self._actions)

    def place(self, seat: Seat, score: float, most_steps: int, rng: np.random.Generator) -> int:
        """Begin an episode there, and return the steps that this took, which is at most `most_steps`."""
        if rng.random() < FROM_RESET:
            seat.deal(rng)
            self._furthest[seat] = LOST, 0
            return 0
        depth = int(rng.integers(self.reach(score)))
        if self._snapshots and depth:
            seat.game.restore(self._snapshots[depth - 1])
            actions = self._actions[depth - 1 : depth]  # A restored game has no frame until its next step.
        else:
            seat.game.restart(self._seed, idle_ticks=0)
            actions = self._actions[: (depth := min(depth, most_steps))]
        gained = sum(seat.game.step(action).reward for action in actions)
        seat.begin(self._seed, self._scores[depth - len(actions)] + gained)
        self._furthest[seat] = int(np.searchsorted(self._guide.steps, depth)) - 1, 0
        return len(actions)

    def is_spent(self, seat: Seat, rng: np.random.Generator) -> bool:
        """Whether it has not got further for too long, or has lost a life and is not to go on."""
        furthest, reached_at = self._furthest[seat]
        if seat.lost_life:
            self._furthest[seat] = LOST, seat.steps + self._stay  # Time to come back to life, before any place counts.
            return rng.random() > AFTER_DEATH
        if seat.steps > reached_at and (place := self._guide.locate(seat.image, seat.score)) > furthest:
            self._furthest[seat] = place, (reached_at := seat.steps)
        return seat.steps - reached_at >= self._stay
