import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayworld.data.storage import Location
from rayworld.data.text import Lexicon
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.envs.rtfm.wording import NAMES, Wording
from rayworld.reader.learner import Learner
from rayworld.reader.rewording import reworded
from rayworld.reader.settings import ModelSettings, TrainSettings
from rayworld.reader.text import Corpus
from rayworld.rollout.policies import agent_policy, random_policy
from rayworld.rollout.worker import collect
from tests.support import collect_job, played


@pytest.fixture(scope="module")
def words():
    return Corpus.read(played(random_policy, 20).table, Lexicon()).words(np.arange(20), 5)


def links(words):
    """How often the manual has each word of each phrase."""
    return ((words.phrases[..., None] == words.manual[:, None, None]) & (words.phrases[..., None] > 0)).sum(3)


@given(seed=st.integers(0, 2**32))
def test_rewording_keeps_every_link_to_the_goal_and_the_names(words, seed):
    changed = reworded(words, np.zeros(300, np.float32), 1, np.random.default_rng(seed))
    kept = links(changed)[..., : words.phrases.shape[2]] * (words.phrases > 0)
    assert np.array_equal(kept, links(words))
    assert (changed.manual[:, : words.manual.shape[1]] != words.manual).any(1).mean() > 0.9


def test_an_agent_plays_with_names_that_it_never_saw(agent):
    wording = Wording.parse(
        {"names": {name: f"zz{chr(97 + n // 26)}{chr(97 + n % 26)}" for n, name in enumerate(NAMES)}}
    )
    episodes = played(agent_policy(agent), 50, split="val", wording=wording)
    assert "zz" in episodes.table["goal"][0].as_py()
    assert episodes.won.mean() > 0.7  # Without reading, about 0.2.


def test_an_agent_plays_with_sentence_patterns_that_it_never_saw(agent):
    beats = ["{element} things hate {modifiers} stuff.", "bring {modifiers} tools whenever {element} threats appear."]
    wording = Wording.parse({"beats": beats, "team": "{monsters} joined {team}.", "goal": "{team} should be stopped"})
    assert played(agent_policy(agent), 50, split="val", wording=wording).won.mean() > 0.7


@pytest.mark.slow
def test_the_full_game_is_read_in_a_large_room_where_rewards_are_rare(tmp_path):
    game = GameSpec(variant="two-nl-shuffle-groups", size=10)
    learner = Learner(ModelSettings(), TrainSettings(), actions=5, seed=0, device="cpu")
    learner.study([collect(collect_job(Location.parse(tmp_path), game, frames=300_000))])
    accuracy = [float(learner.update()["reward_accuracy"]) for _ in range(800)]
    assert np.mean(accuracy[-100:]) > 0.97  # Without reading, 0.92.
