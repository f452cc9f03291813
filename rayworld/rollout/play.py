"""Playing a batch of episodes side by side, with any policy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.base.keys import fork, fork_each, fork_range
from rayworld.data.episodes import Episodes
from rayworld.data.scene import Poses
from rayworld.data.text import starts_of
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import Deals, Game

COLLECTION, _EVALUATION, FIDELITY = range(3)
_DEAL, _CHANCE, _CHOICE = range(3)


class Table(NamedTuple):
    """A batch of episodes about to be played."""

    game: Game
    setups: pa.Table  # [E]
    simulator_calls: NDArray[np.int64]  # [E]; a policy that searches the true game adds to it


class Turn(NamedTuple):
    """The episodes still going."""

    episodes: NDArray[np.int32]  # [B]; rows of the table
    poses: Poses  # [B, N, 3]
    states: rules.States  # [B]; the game's own, which a learned agent is never given
    keys: NDArray[np.int64]  # [B]; the policy's random numbers, unrelated to the game's


Choose = Callable[[Turn], NDArray[np.int64]]
Policy = Callable[[Table], Choose]


def _under(keys: NDArray[np.int64], index: int) -> NDArray[np.int64]:
    return fork_each(keys, np.full(len(keys), index))


def evaluation_keys(seed: int, first: int, episodes: int) -> NDArray[np.int64]:
    return fork_range(fork(seed, _EVALUATION), first, episodes)


def deal(game: Game, keys: NDArray[np.int64]) -> Deals:
    return game.deal(_under(keys, _DEAL))


def play(game: Game, keys: NDArray[np.int64], policy: Policy, labels: pa.Array) -> Episodes:
    """One episode for each key. The key alone decides the deal and the monsters' luck."""
    deals = deal(game, keys)
    table = Table(game, game.setups(deals), np.zeros(len(keys), np.int64))
    choose, chance, choice = policy(table), _under(keys, _CHANCE), _under(keys, _CHOICE)

    going, states = np.arange(len(keys), dtype=np.int32), deals.states
    poses = first_poses = rules.poses_of(states, deals.pieces)
    lengths = np.zeros(len(keys), np.int64)
    history: list[tuple[NDArray[Any], ...]] = []
    while len(going) and len(history) < rules.MAX_TURNS:
        turn = len(history)
        actions = choose(Turn(going, poses, states, _under(choice[going], turn)))
        states, rewards = rules.step_each(states, actions, game.spec.size, _under(chance[going], turn))
        poses = rules.poses_of(states, deals.pieces[going])
        history.append((going, np.full(len(going), turn), actions, rewards, poses))
        lengths[going] += 1
        going, states, poses = (array[rewards == 0] for array in (going, states, poses))

    episodes, turns, actions, rewards, poses = (np.concatenate(column) for column in zip(*history, strict=True))
    starts = starts_of(lengths)
    steps = starts[episodes] + turns
    order = np.empty_like(steps)
    order[steps] = np.arange(len(steps))
    frames = np.empty((len(steps) + len(keys), *poses.shape[1:]), np.int8)
    frames[starts[:-1] + np.arange(len(keys))], frames[steps + episodes + 1] = first_poses, poses
    return Episodes.build(
        table.setups,
        lengths=lengths,
        poses=frames,
        actions=actions[order],
        rewards=rewards[order],
        terminated=rewards[order[starts[1:] - 1]] != 0,
        policy=labels,
        simulator_calls=table.simulator_calls,
    )
