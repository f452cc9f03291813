"""Who plays: chance, the oracle, a learned agent, or a mix."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import below, fork
from rayworld.envs.rtfm import rules
from rayworld.rollout.play import Choose, Policy, Table, Turn
from rayworld.rollout.true_game import Simulator, TrueModel, as_bytes
from rayworld.search import uct
from rayworld.search.planners import planner_for
from rayworld.search.settings import SearchSettings

if TYPE_CHECKING:
    from rayworld.reader.agent import SceneAgent


def random_policy(table: Table) -> Choose:
    """Uniform over the valid moves."""
    return lambda turn: _random_moves(Simulator(table.game.spec.size), turn.states, turn.keys)


def oracle_policy(settings: SearchSettings) -> Policy:
    """Search in the true game."""

    def with_uct(table: Table) -> Choose:
        def choose(turn: Turn) -> NDArray[np.int64]:
            trees = uct.Trees.plant(turn.states, rules.ACTIONS, settings)
            uct.grow(Simulator(table.game.spec.size), trees, turn.keys)
            table.simulator_calls[turn.episodes] += trees.steps
            return trees.root_values().argmax(1)

        return choose

    def with_graph(table: Table) -> Choose:
        planner = planner_for(TrueModel(table.game.spec.size, table.simulator_calls), settings)
        return lambda turn: planner.action_values(turn.episodes, as_bytes(turn.states), turn.keys).argmax(1)

    return with_uct if settings.planner == "uct" else with_graph


def agent_policy(agent: "SceneAgent") -> Policy:
    """A learned agent, which is shown text and poses only."""

    def begin(table: Table) -> Choose:
        search = agent.searcher(table.setups)
        return lambda turn: search(turn.episodes, turn.poses, turn.keys).argmax(1)

    return begin


def collection_policy(planning: Policy, planned: NDArray[np.bool_]) -> Policy:
    """The marked episodes are planned and the others are random.

    Neither player ever walks into a wall, so a model could not learn what that does. Some of their stays are
    therefore made as such moves, which changes nothing else in the episode.
    """

    def begin(table: Table) -> Choose:
        plan, wander = planning(table), random_policy(table)

        def choose(turn: Turn) -> NDArray[np.int64]:
            actions, rows = wander(turn), planned[turn.episodes]
            if rows.any():
                actions[rows] = plan(Turn._make(column[rows] for column in turn))
            _stay_at_walls(Simulator(table.game.spec.size), turn.states, turn.keys, actions)
            return actions

        return choose

    return begin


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
