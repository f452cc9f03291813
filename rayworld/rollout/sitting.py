"""Episodes that a person plays one move at a time, in the true game or in a learned model."""

from collections.abc import Callable

import numpy as np

from rayworld.data.scene import Scene
from rayworld.envs.rtfm.env import RTFMEnv
from rayworld.envs.rtfm.spec import GameSpec

Dream = Callable[[Scene, int, np.random.Generator], tuple[Scene, float, bool]]
"""Draws the next scene, the reward and whether the game ends."""


class Sitting:
    """The true game deals, even for a dream."""

    def __init__(self, game: GameSpec, seed: int, dream: Dream | None = None) -> None:
        self._env, self._dream = RTFMEnv(**vars(game)), dream
        self.wins = self.games = 0
        self.deal(seed)

    def deal(self, seed: int | None = None) -> None:
        self._env.reset(seed=seed)
        self.scene, self.turn, self.reward, self.is_over = self._env.whole_scene(), 0, 0.0, False

    def move(self, action: int) -> None:
        if self._dream:
            self.scene, self.reward, self.is_over = self._dream(self.scene, action, self._env.np_random)
        else:
            _, self.reward, terminated, truncated, _ = self._env.step(action)
            self.scene, self.is_over = self._env.whole_scene(), terminated or truncated
        self.turn += 1
        self.games += self.is_over
        self.wins += self.is_over and self.reward > 0
