"""Trained agents that act on scenes: a world model with a planner, and the model-free baseline."""

import dataclasses
import json
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from rayworld.base.errors import InputError
from rayworld.base.settings import group, parse_integer
from rayworld.data.episodes import setup_of
from rayworld.data.scene import Poses, Scene, SceneLike
from rayworld.data.tensors import TensorFile
from rayworld.reader.imagination import Imagination
from rayworld.reader.model import WorldModel
from rayworld.reader.paper import policy
from rayworld.reader.steps import States
from rayworld.reader.text import text_of
from rayworld.search.planners import planner_class, planner_for
from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes

_UNLIKELY_RESULT = 0.001
Searcher = Callable[[Nodes, Poses, NDArray[np.int64]], NDArray[np.float32]]


class Outcome(NamedTuple):
    scene: dict[str, Any]
    probability: float
    reward: float
    ends: bool


class SceneAgent(ABC):
    """A scene is a dict, or the path of a JSON or YAML file. The same scene always gets the same answer."""

    def act(self, scene: SceneLike) -> int:
        return int(np.argmax(self.action_values(scene)))

    def action_values(self, scene: SceneLike) -> list[float]:
        """The discounted return that the search expects of each action, or a policy's logits."""
        parsed = Scene.parse(scene)
        (values,) = self.searcher(setup_of(parsed))(np.zeros(1, np.int32), parsed.poses[None], np.zeros(1, np.int64))
        return values.tolist()

    @abstractmethod
    def predict(self, scene: SceneLike, action: int) -> list[Outcome]: ...

    @abstractmethod
    def searcher(self, setups: pa.Table) -> Searcher:
        """Serves many episodes at once: a function from some of their rows, poses and keys to action values."""


class Agent(SceneAgent):
    def __init__(self, model: WorldModel, search: SearchSettings, moves: Sequence[str] = ()) -> None:
        self.model, self.search = model, search
        self.moves = moves or [f"action {action}" for action in range(model.actions)]

    def predict(self, scene: SceneLike, action: int) -> list[Outcome]:
        """What the model expects to follow, likeliest first. The probabilities sum to 1."""
        parsed, action = Scene.parse(scene), parse_integer("action", action, 0, self.model.actions - 1)
        world = self.imagine(setup_of(parsed))
        node = world.states.number(np.zeros(1, np.int32), parsed.poses.reshape(1, -1))
        starts, child, chance = world.successors(node)
        results = world.judge(node, starts, child).chances.astype(np.float64)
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

    def searcher(self, setups: pa.Table) -> Searcher:
        planner = planner_for(self.imagine(setups), self.search)
        return lambda episodes, poses, keys: planner.action_values(episodes, poses.reshape(len(poses), -1), keys)


class PolicyAgent(SceneAgent):
    def __init__(self, network: policy.Policy) -> None:
        self.network = network

    def predict(self, scene: SceneLike, action: int) -> list[Outcome]:
        raise InputError("txt2pi is model-free, so it predicts nothing")

    @torch.inference_mode()
    def searcher(self, setups: pa.Table) -> Searcher:
        network, text = self.network, text_of(setups, self.network.vocabulary)
        digest = network.trunk.read(text.manual, text.phrases[:, 0], text.phrases[:, 1:])
        sizes = torch.tensor(setups["size"].to_numpy())

        @torch.inference_mode()
        def logits(episodes: Nodes, poses: Poses, keys: NDArray[np.int64]) -> NDArray[np.float32]:
            rows = torch.from_numpy(episodes)
            return network.actor(network.features(digest, States(rows, torch.from_numpy(poses), sizes[rows]))).numpy()

        return logits


def restore_agent(stored: TensorFile, **search: Any) -> Agent | PolicyAgent:
    if stored.about.get("agent") == policy.KIND:
        return PolicyAgent(policy.Policy.restore(stored))
    settings = SearchSettings.from_flat(group(stored.about["settings"], "search") | search)
    planner_class(settings)  # One that is not there is refused now.
    return Agent(WorldModel.restore(stored), settings, stored.about.get("moves", ()))
