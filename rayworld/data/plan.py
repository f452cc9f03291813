"""What an agent expects to happen from one scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rayworld.data.scene import HELD, ON_FLOOR, PLACE, Poses, Scene

_LEAST_INFLUENCE, _SHARE_OF_GREATEST = 0.05, 0.2


class Step(NamedTuple):
    action: int
    poses: Poses  # [N, 3]; after it
    chance: float
    reward: float
    ends: bool


class Sentence(NamedTuple):
    text: str
    influence: float  # From 0 to 1: how much it adds, on average, to some step's predicted chance or reward.


@dataclass(frozen=True, kw_only=True)
class Plan:
    scene: Scene
    actions: Sequence[str]  # Their names.
    values: list[float]  # Of each action.
    steps: list[Step]  # Each is the best action and its likeliest outcome.
    moves: dict[int, dict[tuple[int, int], float]]  # For each other object that may move first, its shifts' chances.
    win: float
    loss: float  # What the two leave is the chance that the game outlasts the forecast.
    sentences: list[Sentence]

    @cached_property
    def decisive(self) -> set[Sentence]:
        greatest = max((sentence.influence for sentence in self.sentences), default=0)
        least = max(_LEAST_INFLUENCE, _SHARE_OF_GREATEST * greatest)
        return {sentence for sentence in self.sentences if sentence.influence >= least}

    @property
    def track(self) -> Poses:  # [steps + 1, N, 3]
        return np.stack([self.scene.poses, *(step.poses for step in self.steps)])

    @property
    def taken(self) -> list[str]:
        """What the agent picks up, in order."""
        is_held = self.track[..., PLACE] == HELD
        return [self.scene.names[index] for index in np.nonzero(is_held[1:] & ~is_held[:-1])[1].tolist()]

    @property
    def met(self) -> list[str]:
        """What shares the agent's cell as the game ends."""
        agent, *others = self.steps[-1].poses.tolist()
        here = [*agent[:PLACE], ON_FLOOR] if self.steps[-1].ends else None
        return [name for name, pose in zip(self.scene.names[1:], others, strict=True) if pose == here]
