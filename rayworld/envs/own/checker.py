"""Saying what an environment lacks, before any time is spent on it."""

import dataclasses
import inspect
import os
import sys
import traceback
from typing import Any

import gymnasium
import numpy as np

from rayworld.base.errors import InputError, RayworldError, brief
from rayworld.base.fingerprint import digest
from rayworld.data.episodes import MAX_RESULTS
from rayworld.envs.own.seat import Seat
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.registry import find_spec

MAX_ACTIONS = 64
_TRIAL_STEPS = 500


def checked(game: OwnGame) -> OwnGame:
    """The same, with its moves, its time limit and its code."""
    try:
        return _checked(game)
    except RayworldError:
        raise
    except Exception as error:  # The game's own code may raise anything.
        where = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"{game.id} failed in a trial of random play: {type(error).__name__}: {error} "
            f"({os.path.basename(where.filename)}, line {where.lineno})"
        ) from error


def _checked(game: OwnGame) -> OwnGame:
    seat = Seat(game)
    actions, env = getattr(seat.env, "action_space", None), seat.env.unwrapped
    if not isinstance(actions, gymnasium.spaces.Discrete) or actions.start or not 2 <= int(actions.n) <= MAX_ACTIONS:
        raise InputError(
            f"{game.id} has the actions {brief(actions)}; Reader needs Discrete(n), n from 2 to {MAX_ACTIONS}"
        )
    count = int(actions.n)
    moves = getattr(env, "get_action_meanings", lambda: [f"action {action}" for action in range(count)])()
    if len(moves) != count:
        raise InputError(f"{game.id} has {count} actions, and its get_action_meanings() names {len(moves)}")
    seen, results = _trial(seat, count)
    if len(results) > MAX_RESULTS:
        raise InputError(f"{game.id} has more than the limit of {MAX_RESULTS} distinct rewards; round them to fewer")
    if (spec := find_spec(game.id)).nondeterministic:
        seen = []
    elif seen != _trial(seat, count)[0]:
        raise InputError(
            f"{game.id} played otherwise from the same seed and actions; call super().reset(seed=seed), "
            "and draw all of its chance from self.np_random, or register it with nondeterministic=True"
        )
    code = digest([inspect.getsource(sys.modules[type(env).__module__]), seen])
    return dataclasses.replace(game, moves=tuple(map(str, moves)), turns=spec.max_episode_steps or 0, code=code)


def _trial(seat: Seat, actions: int) -> tuple[list[Any], set[tuple[float, bool]]]:
    """All that random play sees, and its distinct rewards and endings."""
    seen: list[Any] = []
    results, is_over = set(), True
    for turn, action in enumerate(np.random.default_rng(0).integers(actions, size=_TRIAL_STEPS).tolist()):
        if is_over:
            scene = seat.deal(turn)
            seen.append([scene.manual, scene.goal, scene.names, scene.poses.tolist()])
        poses, reward, terminated, truncated = seat.step(action)
        seen.append([poses.tolist(), reward, is_over := terminated or truncated])
        results.add((reward, terminated))
    return seen, results
