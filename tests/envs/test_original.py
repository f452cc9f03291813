"""The game against recordings of the original."""

import gzip
import importlib.util
import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from rayworld.base.keys import fork_range
from rayworld.data.scene import Scene
from rayworld.data.text import split_words
from rayworld.envs.own.checker import checked
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.original import scene_of
from rayworld.rollout.play import play
from rayworld.rollout.policies import agent_policy

PIECES = {"agent": 0, "target": 1, "distractor": 2, "good_item": 3, "bad_item": 4}
HELD = {None: 0, "good": rules.GOOD_ITEM, "bad": rules.BAD_ITEM}


def state_of(record):
    state = 0
    for name, piece in PIECES.items():
        if record.get(name):
            state = rules.put(state, piece, rules.cell_at(*record[name]))
    return rules.hold(state, HELD[record["held"]]) if record["held"] else state


def as_recorded(state):
    """The recordings give only the reward of an ending, and no item's place."""
    return rules.judge(state) or (*(rules.cell_of(state, piece) for piece in range(3)), rules.held_piece(state))


def fit(situations, counts_of):
    statistic = freedom = 0
    for situation in situations:
        expected, counts = Counter(), counts_of(situation)
        for state, chance in rules.outcomes(state_of(situation), situation["action"], situation["size"]):
            expected[as_recorded(state)] += chance * counts.total()
        assert counts.keys() <= expected.keys()
        statistic += sum((counts[key] - mean) ** 2 / mean for key, mean in expected.items())
        freedom += len(expected) - 1
    assert freedom > 800
    return stats.chi2.sf(statistic, freedom)


def test_outcomes_fit_the_originals_and_our_sampler(recordings):
    situations = [json.loads(line) for line in (recordings / "outcomes.jsonl").read_text().splitlines()]

    def recorded(situation):
        return Counter({each["reward"] or as_recorded(state_of(each)): each["count"] for each in situation["outcomes"]})

    def sampled(situation):
        states, actions = np.full(2000, state_of(situation)), np.full(2000, situation["action"])
        after, _ = rules.step_each(states, actions, situation["size"], fork_range(int(states[0]), 0, 2000))
        return Counter(map(as_recorded, after.tolist()))

    assert fit(situations, recorded) > 0.01
    assert fit(situations, sampled) > 0.01


def test_every_recorded_step_can_happen_here(recordings):
    def state_in(episode, step):
        record = {"held": step["inventory"] and ("good" if step["inventory"] == episode["good_item"] else "bad")}
        for thing in step["objects"]:
            is_monster = thing["name"].split()[0] in ("cold", "fire", "lightning", "poison")
            roles = {"you": "agent", episode["target"]: "target", episode["good_item"]: "good_item"}
            record[roles.get(thing["name"], "distractor" if is_monster else "bad_item")] = thing["x"], thing["y"]
        return state_of(record)

    with gzip.open(recordings / "episodes.jsonl.gz", "rt") as file:
        episodes = [json.loads(line) for line in file]
    assert len(episodes) == 2000
    for episode in episodes:
        states = [state_in(episode, step) for step in episode["steps"]]
        for index, step in enumerate(episode["steps"]):
            possible = [state for state, _ in rules.outcomes(states[index], step["action"], episode["size"])]
            if step["reward"]:
                assert step["reward"] in map(rules.judge, possible)
            else:
                assert states[index + 1] in possible
                assert rules.judge(states[index + 1]) == 0


def as_observed(scene, numbers):
    """In the layout of the original's `Text` featurizer: words, an end mark and padding, with their lengths."""

    def spelt(text, room):
        words = [numbers.setdefault(word, len(numbers)) for word in [*split_words(text), "pad"]]
        return np.pad(words, (0, room - len(words))), len(words)

    size, observation = scene["size"], {}
    cells = {(y, x): ["wall"] * (min(x, y) == 0 or max(x, y) == size - 1) for y, x in np.ndindex(size, size)}
    for each in scene["objects"]:
        cells[each["y"], each["x"]].append(each["name"])
    names, lengths = zip(
        *(spelt(name, 8) for here in cells.values() for name in (here + ["empty"] * 5)[:5]), strict=True
    )
    for key, field in (("wiki", "manual"), ("task", "goal"), ("inv", "inventory")):
        observation[key], *observation[f"{key}_len"] = spelt(scene[field], 200)
    return observation | {
        "name": np.reshape(names, (size, size, 5, 8)),
        "name_len": np.reshape(lengths, (size, size, 5)),
    }


def test_the_adapter_gives_back_the_recorded_scenes(recordings):
    def facts(scene):
        parsed = Scene.parse(scene)
        return [*map(split_words, (parsed.manual, parsed.goal, *parsed.names)), parsed.poses.tolist()]

    numbers = {"pad": 0}
    with gzip.open(recordings / "episodes.jsonl.gz", "rt") as file:
        for episode in map(json.loads, file.readlines()[::20]):
            scene = {
                key: (episode | episode["steps"][-1])[key] for key in ("size", "manual", "goal", "inventory", "objects")
            }
            assert facts(scene_of(as_observed(scene, numbers), list(numbers))) == facts(scene)


@pytest.mark.skipif(not importlib.util.find_spec("rtfm"), reason="the original game is not installed")
def test_the_agent_wins_the_original_game(agent):
    game = checked(OwnGame(id="rayworld/OriginalRTFM-v0"))
    assert play(game, fork_range(0, 0, 50), agent_policy(agent), pa.repeat("", 50)).won.mean() > 0.5
