"""Exploring in one process, and checking what it stores against a game that rayworld has not touched."""

from collections import deque

import gymnasium
import numpy as np

from rayworld.data.dataset import Dataset
from rayworld.data.recordings import read_recordings
from rayworld.data.storage import Location
from rayworld.explore.explorer import Explorer
from rayworld.explore.jobs import ExploreJob, PolicyJob
from rayworld.pipelines.explore.recipes import read_recipes

CORRIDOR, MONTEZUMA, DOOR_KEY = "tests.games:Corridor-v0", "ALE/MontezumaRevenge-v5", "MiniGrid-DoorKey-5x5-v0"


def job_for(folder, relatives=(), **settings):
    (recipe,) = read_recipes([{name.replace("__", "."): value for name, value in settings.items()}])
    places = [Location.parse(each) for each in (folder, *relatives)]
    return ExploreJob(settings=recipe.resolved, folder=places[0], relatives=tuple(places[1:]))


def explore_here(job, explorers=1):
    """Returns the keeper, whose budget is spent. Each explorer holds two orders, as on Ray."""
    keeper, crew = job.start(), {str(index): Explorer(job.settings) for index in range(explorers)}
    asked = deque((name, keeper.exchange(name, None)) for name in [*crew] * 2)
    if job.settings.return_by == "policy":
        learner = PolicyJob(exploration=job, actions=crew["0"]._game.actions).start()
    while asked:
        name, orders = asked.popleft()
        if navigator := crew[name].navigator:
            navigator.study(learner.learn(navigator.take_experience()))
        if orders:
            asked.append((name, keeper.exchange(name, crew[name].follow(orders))))
    return keeper


def recordings_of(folder):
    return list(read_recordings(Dataset.open(Location.parse(folder) / "dataset")))


def bare_game(env_id, sticky=0.0):
    if env_id.startswith("ALE/"):
        return gymnasium.make(f"ale_py:{env_id}", repeat_action_probability=sticky, obs_type="ram")
    return gymnasium.make(f"minigrid:{env_id}" if env_id.startswith("MiniGrid") else env_id)


def replay(env, seed, actions):
    """Each step's reward, whether it lost a life, and whether it ended the game."""
    lives, steps = env.reset(seed=seed)[1].get("lives", 0), []
    for action in actions:
        _, reward, terminated, _, info = env.step(int(env.action_space.start + action))
        steps.append((reward, info.get("lives", 0) < lives, terminated))
        lives = info.get("lives", 0)
    return np.array(steps, float).reshape(-1, 3).T


def assert_all_replays(folder, found, env):
    assert sum(replay(env, found["reset_seed"], found["best_actions"])[0]) == found["best_score"]
    episodes = recordings_of(folder)
    assert episodes
    for episode in episodes:
        steps = replay(env, episode.seed, [*episode.lead_in, *episode.actions[1:]])
        rewards, lost_life, terminated = steps[:, len(episode.lead_in) :]
        assert (episode.actions[0], episode.rewards[0]) == (-1, 0)
        assert episode.rewards[1:].tolist() == rewards.tolist()
        assert episode.lost_life.tolist() == [False, *lost_life]
        assert [False] * (len(rewards) - 1) + [episode.terminated] == terminated.tolist()
