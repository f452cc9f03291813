"""What exploration needs of a game, and how an ordinary Gymnasium environment provides it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rayworld.data.images import Image


class Step(NamedTuple):
    reward: float
    lost_life: bool
    terminated: bool
    truncated: bool


class Game(ABC):
    """A frame is made only when it is asked for, since most of a replay needs none."""

    actions: int
    can_restore = False

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, action: int) -> Step: ...

    @abstractmethod
    def frame(self) -> Image:
        """What an agent sees. The next step may overwrite it."""

    def picture(self) -> Image:
        """What a person sees: red, green and blue."""
        frame = self.frame()
        channels = frame.shape[2]
        if channels in (1, 3):
            return np.repeat(frame, 3 // channels, axis=2)
        hues = 2 * np.pi * (np.arange(channels)[:, None] / channels + np.arange(3) / 3)
        return (frame[..., None] * (0.6 + 0.4 * np.cos(hues))).max(2).astype(np.uint8)

    def snapshot(self) -> bytes:
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> None:
        """The frame is out of date until the next step."""
        raise NotImplementedError


class GymnasiumGame(Game):
    """Frames are its observations, or else what it renders."""

    def __init__(self, env: gymnasium.Env[Any, Any], actions: gymnasium.spaces.Discrete) -> None:
        self._env, self._first_action, self.actions = env, int(actions.start), int(actions.n)

    def reset(self, seed: int) -> None:
        self._observation, info = self._env.reset(seed=seed)
        self._lives = info.get("lives", 0)

    def step(self, action: int) -> Step:
        self._observation, reward, terminated, truncated, info = self._env.step(self._first_action + action)
        lives, self._lives = self._lives, info.get("lives", 0)
        return Step(float(reward), bool(self._lives < lives), bool(terminated), bool(truncated))

    def frame(self) -> Image:
        pixels = np.atleast_3d(self._env.render() if self._env.render_mode else self._observation)  # type: ignore[arg-type]
        if pixels.shape[0] <= 4 < pixels.shape[2]:
            pixels = np.moveaxis(pixels, 0, 2)
        return np.array(pixels if pixels.dtype == np.uint8 else np.rint(pixels * 255.0), np.uint8, order="C")


def is_image(space: gymnasium.Space[Any]) -> bool:
    """Bytes, or values from 0 to 1, with two or three axes."""
    if not isinstance(space, gymnasium.spaces.Box) or len(space.shape) not in (2, 3):
        return False
    return bool(space.dtype == np.uint8 or (space.low.min() >= 0 and space.high.max() <= 1))
