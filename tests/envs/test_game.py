import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rayworld import InputError
from rayworld.base.keys import fork_range
from rayworld.envs.rtfm import rules, solver
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.spec import VARIANTS, GameSpec
from rayworld.envs.rtfm.wording import Wording

WORDING = {"beats": ["{element} fears {modifiers}!"], "team": ["{team} has {monsters}."], "goal": ["end {team}"]}


def scenes(count, **spec):
    game = game_of(GameSpec(**spec))
    deals = game.deal(fork_range(0, 0, count))
    return deals, [game.scene(deals, episode) for episode in range(count)]


def test_splits_are_disjoint_and_of_the_stated_sizes():
    manuals = {
        split: {scene.manual for scene in scenes(2000, variant="one-sl", split=split)[1]}
        for split in ("train", "val", "test")
    }
    assert [len(each) for each in manuals.values()] == [60, 12, 72]
    assert len(set.union(*manuals.values())) == 144


@pytest.mark.parametrize("variant", ["two-sl-shuffle", "two-sl-groups"])
def test_the_text_tells_the_truth(variant):
    deals, dealt = scenes(300, variant=variant)
    for pieces, scene in zip(deals.pieces.tolist(), dealt, strict=True):
        words = {piece: name.split() for piece, name in zip(pieces, scene.names, strict=True)}
        beats = {element: names.split(", ") for names, element in re.findall(r"(\w[\w, ]*) beat (\w+)\.", scene.manual)}
        teams = {team: names.split(", ") for names, team in re.findall(r"(\w[\w, ]*) are ([\w ]+)\.", scene.manual)}
        enemies = teams[scene.goal.removeprefix("defeat the ")]
        assert words[rules.TARGET][1] in enemies
        assert words[rules.DISTRACTOR][1] not in enemies
        assert words[rules.GOOD_ITEM][0] in beats[words[rules.TARGET][0]]
        assert words[rules.BAD_ITEM][0] in beats[words[rules.DISTRACTOR][0]]
        assert words[rules.BAD_ITEM][0] not in beats[words[rules.TARGET][0]]


def test_no_slot_gives_away_a_role():
    pieces = scenes(4000)[0].pieces
    assert (pieces[:, 1:] == rules.TARGET).mean(0) == pytest.approx([0.25] * 4, abs=0.03)


@pytest.mark.parametrize(("size", "monsters"), solver.STORED)
def test_the_stored_optimum_is_right(size, monsters):
    assert (
        round(solver.solve(size, monsters).win_rate, 4) == solver.STORED[size, monsters] == {1: 1, 2: 0.9475}[monsters]
    )


def test_the_optimum_of_a_large_room_is_sampled():
    assert solver.solve(10, 2, layouts=1) == (pytest.approx(0.9993, abs=0.0005), False)


@pytest.mark.parametrize("variant", VARIANTS)
def test_gymnasiums_checker_passes(variant):
    env = gymnasium.make("rayworld/RTFM-v0", variant=variant, size=7, split="val").unwrapped
    check_env(env)
    observation, _ = env.reset(seed=0)
    words = [env.vocabulary[number] for number in observation["manual"]]
    assert "".join(words) == env.scene()["manual"].replace(" ", "")


def test_the_vector_env_plays_the_same_game():
    envs, random = gymnasium.make_vec("rayworld/RTFM-v0", 2000, variant="two-sl"), np.random.default_rng(0)
    observations, _ = envs.reset(seed=0)
    results, over = np.zeros(2000), np.zeros(2000, bool)
    for _ in range(60):
        actions = (observations["valid"] * random.random((2000, 5))).argmax(1)
        observations, rewards, terminated, _, _ = envs.step(actions)
        assert not rewards[over].any()
        results, over = np.where(results == 0, rewards, results), terminated
    assert observations in envs.observation_space
    assert (results == 1).mean() == pytest.approx(0.051, abs=0.015)


def test_new_names_replace_the_old_in_the_room_and_in_the_text():
    file = Path(__file__).parents[2] / "benchmarks" / "wordings" / "names.yaml"
    envs = [gymnasium.make("rayworld/RTFM-v0", variant="two-nl-groups", wording=each) for each in (None, file)]
    old, new = (json.dumps(env.reset(seed=0) and env.unwrapped.scene()) for env in envs)
    renamed = Wording.read(file).describe()["names"]
    assert new == re.sub(rf"\b({'|'.join(renamed)})\b", lambda found: renamed[found[0]], old) != old


def test_a_wording_file_replaces_the_templates(tmp_path):
    (file := tmp_path / "wording.json").write_text(json.dumps(WORDING))
    env = gymnasium.make("rayworld/RTFM-v0", variant="two-nl", wording=file)
    env.reset(seed=0)
    assert env.unwrapped.scene()["manual"].startswith("cold fears ")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"beats": ["{element} fears {modifier}"]}, "must hold {element} and {modifiers}"),
        ({"goal": ["{team.__class__}"]}, "no other braces"),
        ({"team": ["{team} has {monsters}s"]}, "a slot must stand alone"),
        ({"goal": []}, "goal must be a list of 1 to 500"),
        ({"names": {"wolf": "dire dog"}}, "the new name of wolf must be one word"),
        ({"names": {"wolf": "Bat"}}, "two things would be called 'bat'"),
        ({"names": {"wolff": "dog"}}, "did you mean 'wolf'"),
        ({"version": 2}, "format version '2'"),
    ],
)
def test_a_bad_wording_names_its_fault(tmp_path, changes, cause):
    (file := tmp_path / "wording.json").write_text(json.dumps(WORDING | changes))
    with pytest.raises(InputError, match=re.escape(cause)):
        Wording.read(file)
