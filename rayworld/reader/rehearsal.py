"""Reader's work in miniature, so that a process has its imports and its kernels by the time the real work comes."""

import numpy as np
import pyarrow as pa

from rayworld.data.episodes import Episodes, setup_of
from rayworld.data.scene import AGENT, Scene
from rayworld.reader.agent import Agent
from rayworld.reader.learner import Learner
from rayworld.reader.model import WorldModel
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.reader.steps import Result
from rayworld.search.settings import SearchSettings

_SCENE = {
    "size": 6,
    "manual": "wait by the gate.",
    "goal": "find the gate",
    "objects": [{"name": AGENT, "x": 1, "y": 1}, {"name": "gate", "x": 2, "y": 1}],
}


def rehearse_learning() -> None:
    scene, actions = Scene.parse(_SCENE), np.arange(2)
    episodes = Episodes.build(
        setup_of(scene),
        lengths=np.array([2]),
        poses=np.stack([scene.poses] * 3),
        actions=actions,
        rewards=np.array([0.0, 1.0]),
        terminated=np.array([True]),
        policy=pa.array(["random"]),
        simulator_calls=np.array([0]),
    )
    learner = Learner(ModelSettings(), TrainSettings(), actions=len(actions), seed=0, device="cpu")
    learner.study([episodes])
    for _ in range(2):  # The first rewords nothing.
        learner.update()


def rehearse_planning() -> None:
    """With no learner, since torch's optimisers take seconds to import."""
    model = WorldModel(ModelSettings(), actions=2)
    model.rewards.results = [Result(0.0, ends=False), Result(1.0, ends=True)]
    model.get_buffer("dynamics.representation.used").fill_(1)
    Agent(model, SearchSettings(simulations=1)).act(_SCENE)
