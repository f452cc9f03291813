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
        shape = (2, 10, 8) if channels_first else (10, 8)
        self.observation_space = gymnasium.spaces.Box(0, 1, shape, np.uint8 if channels_first else np.float32)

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
        return np.stack([frame, frame]).astype(np.uint8) if self._channels_first else frame


class Trail(Corridor):
    """Every step costs, and the picture is rendered and remembers the last."""

    metadata: ClassVar = {"render_modes": ["rgb_array"]}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode, self.observation_space = render_mode, gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self._last = np.zeros((10, 8))
        return 0, super().reset(seed=seed)[1]

    def step(self, action):
        return 0, -1.0, *super().step(action)[2:]

    def render(self):
        last, self._last = self._last, self._frame()
        return np.stack([self._last, last, last], 2).astype(np.uint8) * 255


class Unseeded(Corridor):
    """Each copy has a start of its own."""

    copies: ClassVar = itertools.count()

    def __init__(self):
        super().__init__()
        self._start = next(self.copies) % 30

    def reset(self, *, seed=None, options=None):
        answer, self._place = super().reset(seed=seed), self._start
        return answer


class Cue(gymnasium.Env):
    """The lit column says which of three actions pays. Chance earns 4 in an episode, and the best play 12."""

    action_space = gymnasium.spaces.Discrete(3)
    observation_space = gymnasium.spaces.Box(0, 255, (6, 6, 1), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return self._deal(), {}

    def step(self, action):
        reward, self._steps = float(action == self._cue), self._steps + 1
        return self._deal(), reward, False, self._steps == 12, {}

    def _deal(self):
        frame, self._cue = np.zeros((6, 6, 1), np.uint8), self.np_random.integers(3)
        frame[:, 2 * self._cue] = 200
        return frame


gymnasium.register("Trail-v0", Trail)
gymnasium.register("Unseeded-v0", Unseeded)
gymnasium.register("Undefined-v0", lambda: gymnasium.wrappers.TransformReward(Corridor(), lambda _: np.nan))
gymnasium.register("ShortPong-v0", "ale_py.env:AtariEnv", max_episode_steps=2, kwargs={"game": "pong"})
gymnasium.register("Corridor-v0", Corridor)
gymnasium.register("ChannelsFirst-v0", Corridor, kwargs={"channels_first": True})
gymnasium.register("Slippery-v0", Corridor, kwargs={"slips_from": 0})
gymnasium.register("SlipperyLater-v0", Corridor, kwargs={"slips_from": 20})
gymnasium.register("Blind-v0", lambda: gymnasium.wrappers.FlattenObservation(Corridor()))
gymnasium.register("Cue-v0", Cue)
