import numpy as np
import pytest

from rayworld.data.scene import Scene
from rayworld.envs.rtfm.env import RTFMEnv
from rayworld.reader.agent import Agent
from rayworld.reader.foresight import Foresight, _thinned, dream_step
from rayworld.search.settings import SearchSettings
from tests.figures import FIGURES
from tests.support import scene


def plan_of(agent, **changes):
    return Foresight(agent, Scene.parse(scene(**changes))).plan()


@pytest.mark.parametrize("figure", FIGURES)
def test_the_plan_follows_the_words(agent, figure):
    changes, item, monster = FIGURES[figure]
    plan = plan_of(agent, **changes)
    assert (plan.taken[-1], plan.met, plan.steps[-1].reward) == (item, [monster], 1)
    assert plan.values == agent.action_values(scene(**changes))
    assert plan.win > 0.9
    assert plan.win + plan.loss == pytest.approx(1, abs=0.01)


def test_a_plan_that_is_likely_to_win_ends_in_a_win(agent):
    env, endings = RTFMEnv(split="val"), []
    for seed in range(10):
        env.reset(seed=seed)
        if (plan := Foresight(agent, env.whole_scene()).plan()).win > 0.8:
            endings.append(plan.steps[-1].reward)
    assert endings.count(1) == len(endings) > 5


def test_only_sentences_about_the_room_are_decisive(agent):
    plan = plan_of(agent)
    influences = np.array([sentence.influence for sentence in plan.sentences])
    assert len(influences) == 7
    assert min(influences[[0, 1]].max(), influences[[4, 5]].max()) > 0.2 > influences[[2, 3, 6]].max()
    assert plan.sentences[influences.argmax()] in plan.decisive
    assert plan.sentences[2] not in plan.decisive


def test_the_monsters_moves_are_the_games(agent):
    plan = plan_of(agent)
    moves = {plan.scene.names[index]: chances for index, chances in plan.moves.items()}
    assert moves.keys() == {"fire wolf", "cold jaguar"}
    assert moves["fire wolf"] == pytest.approx({(0, -1): 0.433, (1, 0): 0.433, (0, 0): 0.133}, abs=0.07)


def test_a_cornered_agent_knows_its_chance(agent):
    """Both ways out are taken, and it is safe only if neither monster steps in: each does so with 0.6 + 0.4 / 4."""
    places = [
        ("you", 1, 1),
        ("blessed axe", 4, 4),
        ("gleaming sword", 4, 3),
        ("fire wolf", 2, 1),
        ("cold jaguar", 1, 2),
    ]
    plan = plan_of(agent, objects=[{"name": name, "x": x, "y": y} for name, x, y in places])
    assert 0.01 < plan.win < 0.3**2 < 0.9 < plan.loss


@pytest.mark.parametrize("changes", [{"manual": ""}, {"objects": [{"name": "you", "x": 1, "y": 1}]}, {"size": 10}])
@pytest.mark.parametrize("planner", ["bellman", "uct"])
def test_any_scene_gets_a_plan(agent, changes, planner):
    plan = plan_of(Agent(agent.model, SearchSettings(planner=planner, simulations=8)), **changes)
    assert plan.steps[0].action == np.argmax(plan.values)
    assert 0 <= plan.win <= plan.win + plan.loss < 1.001


def test_resampling_keeps_every_mass_on_average():
    mass, total = np.array([0, 0.5, 0.01, 0, 0.09]), np.zeros(5)
    for offset in (np.arange(600) + 0.5) / 600:
        nodes, kept = _thinned(mass, 2, offset)
        total[nodes] += kept / 600
    assert total == pytest.approx(mass, abs=1e-3)


def test_random_play_in_the_dream_is_as_long_as_in_the_game(agent):
    env, random, lengths = RTFMEnv(), np.random.default_rng(0), {"game": 0, "dream": 0}
    for seed in range(150):
        env.reset(seed=seed)
        dreamt, has_ended = env.whole_scene(), False
        while not has_ended:
            dreamt, _, has_ended = dream_step(agent, dreamt, random.integers(5), random)
            lengths["dream"] += 1
        while not env.step(random.integers(5))[2]:
            lengths["game"] += 1
    assert lengths["dream"] == pytest.approx(lengths["game"] + 150, rel=0.25)
