"""RTFM's own rules in the two forms that planners take. Only the oracle uses them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.envs.rtfm import rules
from rayworld.search import uct
from rayworld.search.model import Outcomes
from rayworld.search.states import Nodes, StateTable

_STATE_BYTES = 8


class Simulator(NamedTuple):
    """A world for `uct.grow`."""

    size: int


@uct.implement(uct.allowed, Simulator)
def _is_valid(world: Simulator, state: int, action: int) -> bool:
    return rules.valid_moves(rules.cell_of(state, rules.AGENT), world.size) >> action & 1 == 1


@uct.implement(uct.sample, Simulator)
def _step(world: Simulator, state: int, action: int, key: int) -> tuple[bool, int, int, float, bool]:
    after = rules.step(state, action, world.size, key)
    return True, after, after, float(rules.judge(after)), rules.judge(after) != 0


def as_bytes(states: rules.States) -> NDArray[np.int8]:
    return states.view(np.int8).reshape(-1, _STATE_BYTES)


class TrueModel:
    """A `search.model.Model`. It adds one to an episode's `calls` for each outcome that it lists."""

    actions = rules.ACTIONS
    best_reward = 1.0

    def __init__(self, size: int, calls: NDArray[np.int64]) -> None:
        self.states = StateTable(_STATE_BYTES)
        self._size = size
        self._calls = calls

    def expand(self, nodes: Nodes) -> Outcomes:
        starts, after, chance, reward = all_outcomes(self.states.state_of[nodes].view(np.int64)[:, 0], self._size)
        episodes = np.repeat(self.states.episode_of[nodes], np.diff(starts[:: self.actions]))
        self._calls += np.bincount(episodes, minlength=len(self._calls))
        return Outcomes(starts, self.states.number(episodes, as_bytes(after)), chance, reward, np.abs(reward))


@kernel
def all_outcomes(
    states: rules.States, size: int
) -> tuple[NDArray[np.int64], rules.States, NDArray[np.float32], NDArray[np.float32]]:
    """Starts, next states, chances and rewards, laid out as in `Outcomes`."""
    starts, count = np.zeros(len(states) * rules.ACTIONS + 1, np.int64), 0
    most = len(starts) * rules.ACTIONS**2
    after, chance, reward = np.empty(most, np.int64), np.empty(most, np.float32), np.empty(most, np.float32)
    for row in range(len(starts) - 1):
        for state, probability in rules.outcomes(states[row // rules.ACTIONS], row % rules.ACTIONS, size):
            after[count], chance[count], reward[count] = state, probability, rules.judge(state)
            count += 1
        starts[row + 1] = count
    return starts, after[:count], chance[:count], reward[:count]
