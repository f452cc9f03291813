import random

import gymnasium
import pytest

import rayworld
from rayworld.base.keys import fork_range
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, write_tensors
from rayworld.envs.rtfm.game import game_of
from rayworld.envs.rtfm.rules import DOWN, LEFT, STAY, UP
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.reader.agent import Agent
from rayworld.reader.parts import MAX_OUTCOMES
from rayworld.rollout.fidelity import measure_fidelity
from rayworld.rollout.policies import agent_policy
from rayworld.search.settings import SearchSettings
from tests.support import MANUAL, played, scene


def swap(text, first, second):
    return second.join(part.replace(second, first) for part in text.split(first))


def win_rate(agent, episodes, manual):
    """Through `act` alone, with the objects in a new order at every step."""
    env, order, wins = gymnasium.make("rayworld/RTFM-v0", split="val"), random.Random(0), 0
    for seed in range(episodes):
        env.reset(seed=seed + episodes)
        other = env.unwrapped.scene()["manual"]
        env.reset(seed=seed)
        for _ in range(25):
            shown = env.unwrapped.scene()
            order.shuffle(shown["objects"])
            shown["manual"] = {"own": shown["manual"], "blank": "", "swapped": other}[manual]
            _, reward, ended, _, _ = env.step(agent.act(shown))
            if ended:
                break
        wins += reward > 0
    return wins / episodes


def test_it_wins_on_unseen_rule_sets(agent):
    assert played(agent_policy(agent), 300, split="val").won.mean() > 0.88


def test_it_wins_through_act_only_with_the_right_manual(agent):
    assert win_rate(agent, 80, "own") > 0.85
    hasty = Agent(agent.model, SearchSettings(simulations=64))
    assert win_rate(hasty, 40, "blank") < 0.5
    assert win_rate(hasty, 40, "swapped") < 0.5


def test_uct_plans_in_the_learned_model(agent):
    uct = Agent(agent.model, SearchSettings(planner="uct", simulations=50))
    assert played(agent_policy(uct), 50, split="val").won.mean() > 0.55


@pytest.mark.parametrize(
    ("changes", "item"),
    [
        ({}, "blessed axe"),
        ({"goal": "destroy the star alliance"}, "gleaming sword"),
        ({"manual": swap(MANUAL, "blessed", "gleaming")}, "gleaming sword"),
        ({"manual": swap(MANUAL, "wolf", "jaguar")}, "gleaming sword"),
        ({"manual": swap(swap(MANUAL, "wolf", "jaguar"), "blessed", "gleaming")}, "blessed axe"),
        ({"manual": MANUAL.upper().replace(".", " .")}, "blessed axe"),
    ],
    ids=["as dealt", "other goal", "modifiers swapped", "teams swapped", "both swapped", "case and spacing"],
)
def test_the_text_decides_which_item_it_goes_for(agent, changes, item):
    # With the target across the room, a short search finds no win, and its first moves are ties.
    imagined, agent = scene(**changes), Agent(agent.model, SearchSettings(simulations=2_000))
    for _ in range(10):
        outcome = agent.predict(imagined, agent.act(imagined))[0]
        imagined = outcome.scene
        if imagined["inventory"]:
            break
    assert imagined["inventory"] == item


def test_the_model_is_close_to_the_game(agent):
    fidelity = measure_fidelity(agent, game_of(GameSpec(split="val")), fork_range(0, 0, 200))
    assert 0.005 < fidelity.dynamics_total_variation < 0.06
    assert fidelity.imagined_reward_accuracy > 0.995
    assert min(fidelity.reward_accuracy, fidelity.reading_accuracy) > 0.99
    assert fidelity.reconstruction == 1
    assert fidelity.true_ending_chance == pytest.approx(0.76, abs=0.06)
    assert fidelity.predicted_ending_chance == pytest.approx(fidelity.true_ending_chance, abs=0.03)


def test_predict_gives_pickups_walls_and_the_monsters_chances(agent):
    outcomes = agent.predict(scene(), LEFT)
    assert sum(outcome.probability for outcome in outcomes) == pytest.approx(1)

    def chance(outcomes, thing):
        return sum(outcome.probability for outcome in outcomes if thing in outcome.scene["objects"])

    assert {(each.scene["inventory"], each.reward, each.ends) for each in outcomes} == {("blessed axe", 0, False)}
    assert chance(outcomes, {"name": "fire wolf", "x": 1, "y": 4}) == pytest.approx(0.4 / 3, abs=0.05)
    assert chance(outcomes, {"name": "fire wolf", "x": 1, "y": 3}) == pytest.approx(0.3 + 0.4 / 3, abs=0.07)
    assert chance(agent.predict(scene(), UP), {"name": "you", "x": 2, "y": 1}) == pytest.approx(1)


@pytest.mark.parametrize(("held", "reward"), [("blessed axe", 1), ("gleaming sword", -1), ("", -1)])
def test_predict_gives_the_ending(agent, held, reward):
    places = {
        "you": (1, 2),
        "fire wolf": (1, 3),
        "cold jaguar": (4, 4),
        "blessed axe": (3, 1),
        "gleaming sword": (4, 1),
    }
    objects = [{"name": name, "x": x, "y": y} for name, (x, y) in places.items() if name != held]
    outcomes = agent.predict(scene(objects=objects, inventory=held), DOWN)
    assert sum(each.probability for each in outcomes if each.ends and each.reward == reward) > 0.98


def test_unknown_words_and_crowded_rooms_are_accepted(agent):
    crowd = [{"name": "fire wolf", "x": x, "y": y, "id": f"{x}/{y}"} for x in range(3, 10) for y in range(3, 12)]
    crowded = scene(size=14, objects=[{"name": "you", "x": 1, "y": 1}, *crowd], goal="zzz 火 qqq")
    outcomes = agent.predict(crowded, STAY)
    assert len({str(outcome.scene) for outcome in outcomes}) <= MAX_OUTCOMES
    assert sum(outcome.probability for outcome in outcomes) == pytest.approx(1)
    assert agent.act(scene(manual="", goal="", objects=[{"name": "you", "x": 1, "y": 1}])) in range(5)


def test_load_restores_the_same_agent(agent, tmp_path):
    arrays, about = agent.model.export()
    stored = TensorFile(arrays, {**about, "settings": {"search.simulations": agent.search.simulations}})
    write_tensors(Location.parse(tmp_path / "weights.safetensors"), stored)
    assert rayworld.load(tmp_path).action_values(scene()) == agent.action_values(scene())
    assert rayworld.load(tmp_path, planner="uct").search.planner == "uct"
    with pytest.raises(rayworld.InputError, match="action must be a whole number from 0 to 4"):
        rayworld.load(tmp_path).predict(scene(), 5)
    with pytest.raises(rayworld.InputError, match="holds no trained agent: there is no such folder"):
        rayworld.load(tmp_path / "elsewhere")
