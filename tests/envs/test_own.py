import itertools

import gymnasium
import numpy as np
import pyarrow as pa
import pytest

from rayworld.base.errors import InputError
from rayworld.base.keys import fork_range
from rayworld.envs.own.checker import checked
from rayworld.envs.own.seat import Seat
from rayworld.envs.own.spec import OwnGame
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.request import read_request
from rayworld.rollout.play import play
from rayworld.rollout.policies import random_policy
from rayworld.search.settings import SearchSettings

NUMBERS = itertools.count()


def room(*objects, **changes):
    things = [dict(zip(("name", "x", "y", "id"), each, strict=False)) for each in objects]
    return {"size": 5, "manual": "", "goal": "go", "objects": things, **changes}


def scripted(*frames, actions=None, reward=lambda: 0, terminates=True):
    """A game that shows these scenes in turn. One that is a function is called."""

    class Scripted(gymnasium.Env):
        action_space, observation_space = actions or gymnasium.spaces.Discrete(2), gymnasium.Space()

        def __init__(self, split):
            self._split = split

        def reset(self, *, seed=None, options=None):
            self._turn = -1
            return self.step(0)[0], {}

        def step(self, action):
            self._turn += 1
            frame, is_last = frames[self._turn], self._turn == len(frames) - 1
            frame = frame(self._split) if callable(frame) else frame
            return frame, reward(), is_last and terminates, is_last and not terminates, {}

    gymnasium.register(name := f"Scripted{next(NUMBERS)}-v0", Scripted, kwargs={"split": "train"})
    return OwnGame(id=name)


def altered(**members):
    kind = type("Altered", (gymnasium.spec(scripted(ALONE, ALONE).id).entry_point,), members)
    gymnasium.register(name := f"Altered{next(NUMBERS)}-v0", kind, kwargs={"split": "train"}, order_enforce=False)
    return OwnGame(id=name)


def played(game, episodes=1):
    return play(checked(game), fork_range(0, 0, episodes), random_policy, pa.repeat("", episodes))


ALONE = room(("you", 1, 1))


def test_objects_are_followed_whatever_their_order_and_the_nearer_twin_is_the_one_held():
    game = scripted(
        room(("key", 3, 3, "far"), ("you", 1, 1), ("key", 2, 1, "near"), ("bat", 1, 3)),
        room(("bat", 2, 3), ("you", 2, 1), inventory="key"),
        room(("key", 1, 2, "far"), ("you", 3, 1), inventory="key"),
    )
    episodes = played(game)
    assert episodes.table["names"].to_pylist() == [["you", "bat", "key", "key"]]
    assert episodes.poses.tolist() == [
        [[1, 1, 1], [1, 3, 1], [2, 1, 1], [3, 3, 1]],
        [[2, 1, 1], [2, 3, 1], [2, 1, 2], [0, 0, 0]],
        [[3, 1, 1], [0, 0, 0], [3, 1, 2], [1, 2, 1]],
    ]


@pytest.mark.parametrize("terminates", [True, False])
def test_a_reward_ends_nothing_and_running_out_of_time_is_no_win(terminates):
    episodes = played(scripted(ALONE, ALONE, ALONE, reward=lambda: np.float32(2), terminates=terminates), 40)
    assert (episodes.frames, episodes.rewards.sum(), set(episodes.actions)) == (80, 160, {0, 1})
    assert episodes.won.tolist() == [terminates] * 40


def test_a_game_that_has_splits_is_told_which():
    game = scripted(*[lambda split: room(("you", 1, 1), goal=split)] * 2)
    assert played(OwnGame(id=game.id, split="val")).table["goal"].to_pylist() == ["val"]
    assert Seat(OwnGame(id="rayworld/RTFM-v0", split="test")).env.spec.kwargs["split"] == "test"


@pytest.mark.parametrize(
    ("game", "cause"),
    [
        (lambda: OwnGame(id="CartPole-v1"), "yields no scenes; give it a method scene"),
        (lambda: altered(step=lambda self, action: (ALONE, 0, False, {})), r"step\(\) of .* must return \(obs"),
        (lambda: altered(reset=lambda self, **_: ALONE), r"reset\(\) of .* must return \(observation, info\)"),
        (lambda: altered(reset=lambda self: (ALONE, {})), "unexpected keyword argument 'seed'"),
        (lambda: altered(action_space=None), "has the actions None"),
        (lambda: scripted(ALONE, reward=lambda: 1 / 0), r"ZeroDivisionError.*test_own.py, line"),
        (lambda: OwnGame(id="absent:Game-v0"), "No module named 'absent'"),
        (lambda: scripted(ALONE, actions=gymnasium.spaces.Discrete(3, start=1)), "needs Discrete"),
        (lambda: scripted(ALONE, room(("you", 4, 1))), "gave a bad scene: x of 'you' in a room of size 5"),
        (lambda: scripted(ALONE, room(("you", 1, 1), manual="new")), "changed its manual"),
        (lambda: scripted(ALONE, room(("you", 1, 1), ("imp", 2, 2))), "'imp' appeared after the reset"),
        (lambda: scripted(room(("you", 1, 1), ("imp", 2, 2), ("imp", 3, 3))), "give each an id"),
        (lambda: scripted(ALONE, ALONE, reward=lambda: np.nan), "a reward of .* must be a number"),
        (lambda: scripted(ALONE, ALONE, reward=lambda: next(NUMBERS)), "limit of 32 distinct rewards"),
        (
            lambda: scripted(ALONE, ALONE, reward=np.random.default_rng(0).integers(2, size=9999).tolist().pop),
            "same seed",
        ),
    ],
)
def test_the_checker_says_what_a_game_lacks(game, cause):
    with pytest.raises(InputError, match=cause):
        checked(game())


def test_a_run_knows_its_game_by_its_play_and_refuses_rtfms_settings():
    games = [scripted(ALONE, room(("you", x, 1))).id for x in (1, 2)]
    first, second = (recipe.settings for recipe in read_request(Reader(), {"env": games}).recipes)
    assert (first.variant, first.collect.rounds, first.search) == ("own", 4, SearchSettings())
    assert first.env.partition("@")[2] != second.env.partition("@")[2]
    for flags, cause in (({"size": ["8"]}, "size is a setting of RTFM"), ({"method": ["oracle"]}, "needs RTFM")):
        with pytest.raises(InputError, match=cause):
            read_request(Reader(), {"env": games, **flags})
