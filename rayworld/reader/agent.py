"""A trained Reader: a world model and a planner."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.base.settings import group, parse_integer
from rayworld.data.episodes import setup_of
from rayworld.data.scene import Poses, Scene, SceneLike
from rayworld.data.tensors import TensorFile
from rayworld.reader.imagination import Imagination
from rayworld.reader.model import WorldModel
from rayworld.search.planners import planner_for
from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes

_UNLIKELY_RESULT = 0.001


class Outcome(NamedTuple):
    scene: dict[str, Any]
    probability: float
    reward: float
    ends: bool


class Agent:
    """A scene is a dict, or the path of a JSON or YAML file. The same scene always gets the same answer."""

    def __init__(self, model: WorldModel, search: SearchSettings) -> None:
        self.model, self.search = model, search

    def act(self, scene: SceneLike) -> int:
        """The best action that the search finds."""
        return int(np.argmax(self.action_values(scene)))

    def action_values(self, scene: SceneLike) -> list[float]:
        """The discounted return that the search expects of each action."""
        parsed = Scene.parse(scene)
        (values,) = self.searcher(setup_of(parsed))(np.zeros(1, np.int32), parsed.poses[None], np.zeros(1, np.int64))
        return values.tolist()

    def predict(self, scene: SceneLike, action: int) -> list[Outcome]:
        """What the model expects to follow, likeliest first. The probabilities sum to 1."""
        parsed, action = Scene.parse(scene), parse_integer("action", action, 0, self.model.actions - 1)
        world = self.imagine(setup_of(parsed))
        node = world.states.number(np.zeros(1, np.int32), parsed.poses.reshape(1, -1))
        starts, child, chance = world.successors(node)
        results = world.result_chances(node, starts, child).astype(np.float64)
        results[results < _UNLIKELY_RESULT] = 0
        results *= (chance / results.sum(1))[:, None]
        edges = slice(starts[action], starts[action + 1])
        merged: dict[tuple[str, int], float] = defaultdict(float)
        scenes = {}
        for poses, probabilities in zip(world.poses(child[edges]), results[edges] / results[edges].sum(), strict=True):
            after = dataclasses.replace(parsed, poses=poses).as_dict()
            scenes[key := json.dumps(after, default=repr)] = after
            for result in np.flatnonzero(probabilities).tolist():
                merged[key, result] += float(probabilities[result])
        outcomes = [Outcome(scenes[key], p, *self.model.results[result]) for (key, result), p in merged.items()]
        return sorted(outcomes, key=lambda outcome: -outcome.probability)

    def imagine(self, setups: pa.Table) -> Imagination:
        return Imagination(self.model, setups)

    def searcher(self, setups: pa.Table) -> Callable[[Nodes, Poses, NDArray[np.int64]], NDArray[np.float32]]:
        """Serves many episodes at once: a function from some of their rows, poses and keys to action values."""
        planner = planner_for(self.imagine(setups), self.search)
        return lambda episodes, poses, keys: planner.action_values(episodes, poses.reshape(len(poses), -1), keys)


def restore_agent(stored: TensorFile, **search: Any) -> Agent:
    trained_with = group(stored.about["settings"], "search")
    return Agent(WorldModel.restore(stored), SearchSettings.from_flat(trained_with | search))
