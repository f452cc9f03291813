"""What exploration and learning need of a game, and how an ordinary Gymnasium environment provides it."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rayworld.base.errors import InputError
from rayworld.data.images import Image, as_image, as_picture


class Step(NamedTuple):
    reward: float
    lost_life: bool
    terminated: bool
    truncated: bool


class Game(ABC):
    """Where it can be, a frame is made only when it is asked for, since most of a replay needs none."""

    actions: int
    can_restore = False
    brightest: float = 255  # A full pixel in its own observations.

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    def restart(self, seed: int, *, idle_ticks: int) -> None:
        """A new episode, which need not be repeatable. Only Atari has idle ticks."""
        self.reset(seed)

    @abstractmethod
    def step(self, action: int) -> Step: ...

    @abstractmethod
    def frame(self) -> Image:
        """What an agent sees. The next step may overwrite it."""

    def picture(self) -> Image:
        """What a person sees: red, green and blue."""
        return as_picture(self.frame())

    def snapshot(self) -> bytes:
        raise NotImplementedError

    def restore(self, snapshot: bytes) -> None:
        """The frame is out of date until the next step."""
        raise NotImplementedError


class GymnasiumGame(Game):
    """Frames are its observations, or else what it renders.

    Some games keep state in `render`, so it is called at every step unless it is known to be `pure`.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], actions: gymnasium.spaces.Discrete, *, pure: bool) -> None:
        self._env, self._first_action, self.actions = env, int(actions.start), int(actions.n)
        self._renders, self._pure = not is_image(env.observation_space), pure
        self.brightest = 255 if self._renders else float(env.observation_space.high.max())  # type: ignore[attr-defined]

    def reset(self, seed: int) -> None:
        self._note(*self._env.reset(seed=seed))

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, info = self._env.step(self._first_action + action)
        if not math.isfinite(reward := float(reward)):
            raise InputError(f"the game gave the reward {reward}; rewards must be finite numbers")
        lives = self._lives
        self._note(observation, info)
        return Step(reward, bool(self._lives < lives), bool(terminated), bool(truncated))

    def _note(self, observation: Any, info: dict[str, Any]) -> None:
        self._lives: int = info.get("lives", 0)
        self._pixels: Any = observation if not self._renders else None if self._pure else self._env.render()

    def frame(self) -> Image:
        return as_image(self._env.render() if self._pixels is None else self._pixels, self.brightest)


def is_image(space: gymnasium.Space[Any]) -> bool:
    """Bytes, or values from 0 to 1, with two or three axes."""
    if not isinstance(space, gymnasium.spaces.Box) or len(space.shape) not in (2, 3):
        return False
    return bool(space.dtype == np.uint8 or (space.low.min() >= 0 and 0 < space.high.max() <= 1))
