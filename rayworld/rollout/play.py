"""Playing a batch of episodes side by side, with any policy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.base.arrays import starts_of
from rayworld.base.keys import fork, fork_each, fork_range
from rayworld.data.episodes import Episodes
from rayworld.data.scene import Poses
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import Deals, Game
from rayworld.rollout.tables import OwnTable, RtfmTable, Table

COLLECTION, _EVALUATION, FIDELITY = range(3)
_DEAL, _CHANCE, _CHOICE = range(3)


class Turn(NamedTuple):
    """The episodes still going."""

    episodes: NDArray[np.int32]  # [B]; rows of the table
    poses: Poses  # [B, N, 3]
    keys: NDArray[np.int64]  # [B]; the policy's random numbers, unrelated to the game's


Choose = Callable[[Turn], NDArray[np.int64]]
Policy = Callable[[Table], Choose]


def _under(keys: NDArray[np.int64], index: int) -> NDArray[np.int64]:
    return fork_each(keys, np.full(len(keys), index))


def evaluation_keys(seed: int, first: int, episodes: int) -> NDArray[np.int64]:
    return fork_range(fork(seed, _EVALUATION), first, episodes)


def deal(game: Game, keys: NDArray[np.int64]) -> Deals:
    return game.deal(_under(keys, _DEAL))


def play(game: Game | OwnGame, keys: NDArray[np.int64], policy: Policy, labels: pa.Array) -> Episodes:
    """One episode for each key. The key alone decides the deal and the monsters' luck."""
    deals = _under(keys, _DEAL)
    table = OwnTable(game, deals) if isinstance(game, OwnGame) else RtfmTable(game, deals)
    choose, chance, choice = policy(table), _under(keys, _CHANCE), _under(keys, _CHOICE)

    going, poses = np.arange(len(keys), dtype=np.int32), table.first_poses
    lengths, has_ended = np.zeros(len(keys), np.int64), np.zeros(len(keys), np.bool_)
    history: list[tuple[NDArray[Any], ...]] = []
    while len(going) and len(history) < rules.MAX_TURNS:
        turn = len(history)
        actions = choose(Turn(going, poses, _under(choice[going], turn)))
        poses, rewards, terminated, truncated = table.step(going, actions, _under(chance[going], turn))
        history.append((going, np.full(len(going), turn), actions, rewards, poses))
        lengths[going] += 1
        has_ended[going] = terminated
        goes_on = np.flatnonzero(~(terminated | truncated))
        going, poses = going.take(goes_on), poses[goes_on]

    episodes, turns, actions, rewards, poses = (np.concatenate(column) for column in zip(*history, strict=True))
    starts = starts_of(lengths)
    steps = starts[episodes] + turns
    order = np.empty_like(steps)
    order[steps] = np.arange(len(steps))
    frames = np.empty((len(steps) + len(keys), *poses.shape[1:]), np.int8)
    frames[starts[:-1] + np.arange(len(keys))], frames[steps + episodes + 1] = table.first_poses, poses
    return Episodes.build(
        table.setups,
        lengths=lengths,
        poses=frames,
        actions=actions[order],
        rewards=rewards[order],
        terminated=has_ended,
        policy=labels,
        simulator_calls=table.simulator_calls,
    )
