"""One game in progress, with the record of what has happened in it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rayworld.data.image_kernels import shrink
from rayworld.data.images import Image
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.envs.pixels.opening import open_game
from rayworld.rollout.pixels.settings import GameSettings

if TYPE_CHECKING:
    from rayworld.dreamer.policy import Policy

SEEDS = 2**31


class Seat:
    """With a `side` of 0, no frames are made."""

    def __init__(self, env: str, settings: GameSettings, *, side: int, seed: int) -> None:
        self.game = open_game(env, sticky=settings.sticky, pooled=True)
        self.game.reset(seed)
        self._settings, self._side = settings, side
        self.is_over = True

    def deal(self, rng: np.random.Generator) -> None:
        """Start an episode from a true reset."""
        settings, seed = self._settings, int(rng.integers(SEEDS))
        seed = seed if settings.reset_seed < 0 else settings.reset_seed
        self.game.restart(seed, idle_ticks=int(rng.integers(settings.noops) + 1) if settings.noops else 0)
        self.begin(seed)

    def begin(self, seed: int, score: float = 0.0) -> None:
        """Start an episode from wherever the game is."""
        self.score, self.steps, self.action, self.lost_life = score, 0, NO_ACTION, False
        self.is_over = self._terminated = False
        self.image, self._seed = self._look(), seed
        self._rows = [(self.image, NO_ACTION, 0.0, False)]

    def step(self, action: int, *, is_recorded: bool = True) -> None:
        step = self.game.step(action)
        self.score, self.steps, self.action = self.score + step.reward, self.steps + 1, action
        self.lost_life = step.lost_life
        self.image, self._terminated = self._look(), step.terminated
        self.is_over = step.terminated or step.truncated or self.steps >= self._settings.time_limit
        if is_recorded:
            self._rows.append((self.image, action, step.reward, step.lost_life))

    def _look(self) -> Image:
        return shrink(self.game.frame(), self._side, self._side) if self._side else np.zeros((0, 0, 0), np.uint8)

    @property
    def recorded_steps(self) -> int:
        return len(self._rows) - 1

    def take_recording(self) -> Recording:
        """The rows since the last one was taken. The next starts with the frame that ends this one."""
        images, actions, rewards, lost_life = zip(*self._rows, strict=True)
        self._rows = [(self.image, NO_ACTION, 0.0, False)]
        return Recording(
            images=np.stack(images),
            actions=np.array(actions, np.int16),
            rewards=np.array(rewards),
            lost_life=np.array(lost_life),
            terminated=self._terminated,
            seed=self._seed,
            lead_in=np.zeros(0, np.int16),
            score=self.score - sum(rewards),
        )


def choose(policy: "Policy", seats: Sequence[Seat], lanes: Sequence[int]) -> list[int]:
    """The policy's actions for some of its seats."""
    images, previous = np.stack([seats[lane].image for lane in lanes]), [seats[lane].action for lane in lanes]
    return policy.act(np.array(lanes), images, np.array(previous))
