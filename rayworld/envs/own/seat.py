"""One copy of a user's game, whose objects are followed from scene to scene."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rayworld.base.errors import InputError, brief
from rayworld.base.settings import parse_number
from rayworld.data.scene import HELD, ON_FLOOR, PLACE, Poses, Scene
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.registry import find_spec, make_env

_LARGEST_REWARD = 1e30
_OF_A_STEP = ("observation", "reward", "terminated", "truncated", "info")


class Step(NamedTuple):
    poses: Poses  # [N, 3]; in the order of the episode's first scene
    reward: float
    terminated: bool
    truncated: bool


class Seat:
    def __init__(self, game: OwnGame) -> None:
        spec, offered = find_spec(game.id), dict(game.options, split=game.split)
        self._id = game.id
        self.env = make_env(spec, **{name: value for name, value in offered.items() if name in spec.kwargs})

    def deal(self, seed: int) -> Scene:
        self._first = first = self._scene(self._answer("reset", ("observation", "info"), self.env.reset(seed=seed))[0])
        self._poses, keys = first.poses, _keys(first)
        on_floor = Counter(key for key, place in zip(keys, first.poses[:, PLACE], strict=True) if place == ON_FLOOR)
        if twins := [name for (name, _), count in on_floor.items() if count > 1]:
            raise InputError(f"{self._id} has several objects named {brief(twins[0])}; give each an id of its own")
        self._slots = {key: slot for slot, key in enumerate(keys)}
        return first

    def step(self, action: int) -> Step:
        observation, reward, terminated, truncated, _ = self._answer("step", _OF_A_STEP, self.env.step(action))
        scene = self._scene(observation)
        for name in ("size", "manual", "goal"):
            if getattr(scene, name) != getattr(self._first, name):
                raise InputError(f"{self._id} changed its {name} in an episode; Reader reads that once, at the reset")
        self._poses = self._follow(scene)
        reward = parse_number(f"a reward of {self._id}", reward, -_LARGEST_REWARD, _LARGEST_REWARD)
        return Step(self._poses, reward, bool(terminated), bool(truncated))

    def _answer(self, method: str, parts: tuple[str, ...], answer: Any) -> Any:
        if not isinstance(answer, tuple | list) or len(answer) != len(parts):
            raise InputError(f"{method}() of {self._id} must return ({', '.join(parts)}), got {brief(answer)}")
        return answer

    def _scene(self, observation: object) -> Scene:
        scene = method() if callable(method := getattr(self.env.unwrapped, "scene", None)) else observation
        if not isinstance(scene, Mapping):
            raise InputError(
                f"{self._id} yields no scenes; give it a method scene() that returns one as a dict, "
                f"or make that its observation (got {brief(scene)})"
            )
        try:
            return Scene.parse(scene)
        except InputError as error:
            raise InputError(f"{self._id} gave a bad scene: {error}") from None

    def _follow(self, scene: Scene) -> Poses:
        """A held object has no id, so it is taken for one that was held, or else for the nearest that has gone."""
        poses, names = np.zeros_like(self._poses), self._first.names
        for key, pose in sorted(zip(_keys(scene), scene.poses.tolist(), strict=True), key=lambda each: each[1][PLACE]):
            if pose[PLACE] == HELD:
                free = [slot for slot, name in enumerate(names) if name == key[0] and not poses[slot, PLACE]]
                slot = min(free, key=lambda slot: _gap(self._poses[slot].tolist(), pose), default=None)
            else:
                slot = self._slots.get(key)
            if slot is None or poses[slot, PLACE]:
                raise InputError(
                    f"in {self._id}, {brief(key[0])} appeared after the reset; objects may go, be held and come back, "
                    "but each must be in the first scene, and keep its name and id"
                )
            poses[slot] = pose
        return poses


def _keys(scene: Scene) -> list[tuple[str, Any]]:
    return [(name, repr(label)) for name, label in zip(scene.names, scene.ids, strict=True)]


def _gap(before: list[int], now: list[int]) -> tuple[int, float]:
    return -before[PLACE], math.dist(before[:PLACE], now[:PLACE])
