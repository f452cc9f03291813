"""A batch of episodes in progress: of RTFM, in its kernels, or of a user's own game."""

import functools
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import below, fork
from rayworld.data.episodes import setup_of
from rayworld.data.scene import Poses
from rayworld.envs.own.seat import Seat
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm import rules
from rayworld.envs.rtfm.game import Game
from rayworld.rollout.true_game import Simulator
from rayworld.search import uct

Keys = NDArray[np.int64]
Actions = NDArray[np.int64]
Rows = NDArray[np.int32]


class Stepped(NamedTuple):
    poses: Poses  # [B, N, 3]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Table(ABC):
    """Its methods take some of its rows, with a random key for each."""

    def __init__(self, setups: pa.Table, first_poses: Poses) -> None:
        self.setups, self.first_poses = setups, first_poses
        self.simulator_calls = np.zeros(len(setups), np.int64)  # A policy that searches the true game adds to it.

    @abstractmethod
    def step(self, rows: Rows, actions: Actions, keys: Keys) -> Stepped: ...

    @abstractmethod
    def random_moves(self, rows: Rows, keys: Keys) -> Actions: ...

    def varied(self, rows: Rows, actions: Actions, keys: Keys) -> Actions:
        """Actions with the same effects, among them any that neither collecting player would try."""
        return actions


class RtfmTable(Table):
    def __init__(self, game: Game, keys: Keys) -> None:
        deals = game.deal(keys)
        super().__init__(game.setups(deals), rules.poses_of(deals.states, deals.pieces))
        self.simulator, self._pieces = Simulator(game.spec.size), deals.pieces
        self.states = deals.states  # The game's own, which a learned agent is never given.

    def step(self, rows: Rows, actions: Actions, keys: Keys) -> Stepped:
        states, rewards = rules.step_each(self.states[rows], actions, self.simulator.size, keys)
        self.states[rows] = states
        return Stepped(rules.poses_of(states, self._pieces[rows]), rewards, rewards != 0, np.zeros(len(rows), np.bool_))

    def random_moves(self, rows: Rows, keys: Keys) -> Actions:
        """Uniform over the valid moves."""
        return _random_moves(self.simulator, self.states[rows], keys)

    def varied(self, rows: Rows, actions: Actions, keys: Keys) -> Actions:
        """Some stays are made as moves into a wall, so that a model learns what those do."""
        _stay_at_walls(self.simulator, self.states[rows], keys, actions)
        return actions


@functools.lru_cache(maxsize=2)
def _seats(game: OwnGame) -> list[Seat]:
    """Kept from batch to batch, since a game may be slow to make."""
    return []


class OwnTable(Table):
    def __init__(self, game: OwnGame, keys: Keys) -> None:
        self._seats, self._actions = _seats(game), len(game.moves)
        self._seats += [Seat(game) for _ in range(len(keys) - len(self._seats))]
        scenes = [seat.deal(key % 2**32) for seat, key in zip(self._seats, keys.tolist(), strict=False)]
        self._objects = max(len(scene.names) for scene in scenes)
        setups = pa.concat_tables(map(setup_of, scenes)).combine_chunks()
        super().__init__(setups, self._padded([scene.poses for scene in scenes]))

    def _padded(self, each: list[Poses]) -> Poses:
        poses = np.zeros((len(each), self._objects, 3), np.int8)
        for row, own in zip(poses, each, strict=True):
            row[: len(own)] = own
        return poses

    def step(self, rows: Rows, actions: Actions, keys: Keys) -> Stepped:
        steps = (self._seats[row].step(action) for row, action in zip(rows, actions.tolist(), strict=True))
        poses, rewards, terminated, truncated = zip(*steps, strict=True)
        return Stepped(
            self._padded(list(poses)), np.array(rewards, np.float32), np.array(terminated), np.array(truncated)
        )

    def random_moves(self, rows: Rows, keys: Keys) -> Actions:
        return np.array([below(key, self._actions) for key in keys])


@kernel
def _random_moves(world: Simulator, states: rules.States, keys: NDArray[np.int64]) -> NDArray[np.int64]:
    actions = np.empty(len(states), np.int64)
    for row in range(len(states)):
        actions[row] = uct.random_action(world, states[row], rules.ACTIONS, keys[row])
    return actions


@kernel
def _stay_at_walls(world: Simulator, states: rules.States, keys: NDArray[np.int64], actions: NDArray[np.int64]) -> None:
    for row in range(len(states)):
        if actions[row] == rules.STAY:
            key = keys[row]
            while True:
                key = fork(key, -2)
                action = below(key, rules.ACTIONS)
                if action == rules.STAY or not uct.allowed(world, states[row], action):
                    actions[row] = action
                    break
