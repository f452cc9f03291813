"""A game that is not RTFM: three actions, two or three objects, a coin that pays before the end, and a manual that
says which way each creature walks."""

import numpy as np
import pyarrow as pa
import pytest

from rayworld.data.episodes import SETUP_SCHEMA, Episodes
from rayworld.data.scene import ON_FLOOR
from rayworld.reader.agent import Agent
from rayworld.reader.learner import Learner
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.search.settings import SearchSettings

STEPS = 4
CREATURES = ("ant", "bee", "cat", "doe", "eel", "fox")


def manual(west, east):
    return f"{west} walks west. {east} walks east."


def episodes(count, random):
    setups, poses, actions, rewards = [], [], random.integers(3, size=(count, STEPS)), []
    for moves in actions - 1:
        west, east = random.choice(CREATURES, 2, replace=False)
        heading, has_coin = random.choice([-1, 1]), random.random() < 0.7
        names = ["you", west if heading < 0 else east, "coin"][: 2 + has_coin]
        setups.append({"size": 7, "manual": manual(west, east), "goal": "get rich", "names": names})
        you, creature, coin = random.permutation(5)[:3] + 1
        for move in [*moves, None]:
            poses.append([(you, 1, ON_FLOOR), (creature, 3, ON_FLOOR), (coin, 1, ON_FLOOR) if has_coin else (0, 0, 0)])
            if move is not None:
                you, creature = np.clip([you + move, creature + heading], 1, 5)
                rewards.append(0.5 * (has_coin and you == coin))
                has_coin &= you != coin
    return Episodes.build(
        pa.Table.from_pylist(setups, SETUP_SCHEMA),
        lengths=np.full(count, STEPS),
        poses=np.array(poses, np.int8),
        actions=actions.ravel(),
        rewards=np.array(rewards),
        terminated=np.zeros(count, bool),
        policy=pa.repeat("random", count),
        simulator_calls=np.zeros(count, np.int64),
    )


@pytest.fixture(scope="module")
def walker():
    learner = Learner(
        ModelSettings(), TrainSettings(updates=400, batch=64, unfamiliar=0.3), actions=3, seed=0, device="cpu"
    )
    learner.study([episodes(3000, np.random.default_rng(0))])
    while learner.updates < 400:
        learner.update()
    return Agent(learner.model, SearchSettings(discount=0.9, optimism=0))


def room(text, creature, coin=4):
    things = [("you", 3, 1), (creature, 3, 3), ("coin", coin, 1)]
    return {
        "size": 7,
        "manual": text,
        "goal": "get rich",
        "objects": [{"name": n, "x": x, "y": y} for n, x, y in things],
    }


@pytest.mark.parametrize(("first", "second"), [("ant", "bee"), ("gnu", "hen")], ids=["seen", "never seen"])
def test_the_manual_governs_movement(walker, first, second):
    for text, x in ((manual(first, second), 2), (manual(second, first), 4)):
        likeliest = walker.predict(room(text, first), 1)[0]
        assert {"name": first, "x": x, "y": 3} in likeliest.scene["objects"]
        assert likeliest.probability > 0.9


def test_a_reward_before_the_end_is_predicted_and_sought(walker):
    likeliest = walker.predict(room(manual("ant", "bee"), "ant"), 2)[0]
    assert (likeliest.reward, likeliest.ends, len(likeliest.scene["objects"])) == (0.5, False, 2)
    assert [walker.act(room(manual("ant", "bee"), "ant", coin)) for coin in (1, 5)] == [0, 2]
