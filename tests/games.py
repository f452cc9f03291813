"""Small games, registered as a user's own would be."""

import itertools
from typing import ClassVar

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Walk right to the prize. The third action costs a life, and a second life lost ends the game."""

    LENGTH = 40
    steps_taken: ClassVar = itertools.count()
    action_space = gymnasium.spaces.Discrete(3, start=5)

    def __init__(self, slips_from=None, channels_first=False):
        self._slips_from, self._channels_first, self._unseeded = slips_from, channels_first, np.random.default_rng(1)
        self.observation_space = gymnasium.spaces.Box(0, 1, (2, 10, 8) if channels_first else (10, 8), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._place, self._lives = 0, 2
        return self._frame(), {"lives": self._lives}

    def step(self, action):
        next(self.steps_taken)
        if self._slips_from is not None and self._place >= self._slips_from and self._unseeded.random() < 0.3:
            action = 5
        self._place = max(self._place + {5: -1, 6: 1, 7: 0}[action], 0)
        self._lives -= action == 7
        won = self._place == self.LENGTH
        return self._frame(), 2.5 * won, won or not self._lives, False, {"lives": self._lives}

    def _frame(self):
        frame = np.zeros(80, np.float32)
        frame[self._place] = 1
        frame = frame.reshape(10, 8)
        return np.stack([frame, frame]) if self._channels_first else frame


gymnasium.register("Corridor-v0", Corridor)
gymnasium.register("ChannelsFirst-v0", Corridor, kwargs={"channels_first": True})
gymnasium.register("Slippery-v0", Corridor, kwargs={"slips_from": 0})
gymnasium.register("SlipperyLater-v0", Corridor, kwargs={"slips_from": 20})
gymnasium.register("Blind-v0", lambda: gymnasium.wrappers.FlattenObservation(Corridor()))
