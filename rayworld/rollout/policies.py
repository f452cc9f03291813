"""Who plays: chance, the oracle, a learned agent, or a mix."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rayworld.envs.rtfm import rules
from rayworld.rollout.play import Choose, Policy, Turn
from rayworld.rollout.tables import Table
from rayworld.rollout.true_game import TrueModel, as_bytes
from rayworld.search import uct
from rayworld.search.planners import planner_for
from rayworld.search.settings import SearchSettings

if TYPE_CHECKING:
    from rayworld.reader.agent import SceneAgent


def random_policy(table: Table) -> Choose:
    return lambda turn: table.random_moves(turn.episodes, turn.keys)


def oracle_policy(settings: SearchSettings) -> Policy:
    """Search in the true game, which only RTFM offers."""

    def with_uct(table: Any) -> Choose:
        def choose(turn: Turn) -> NDArray[np.int64]:
            trees = uct.Trees.plant(table.states[turn.episodes], rules.ACTIONS, settings)
            uct.grow(table.simulator, trees, turn.keys)
            table.simulator_calls[turn.episodes] += trees.steps
            return trees.root_values().argmax(1)

        return choose

    def with_graph(table: Any) -> Choose:
        search = planner_for(TrueModel(table.simulator.size, table.simulator_calls), settings).action_values
        return lambda turn: search(turn.episodes, as_bytes(table.states[turn.episodes]), turn.keys).argmax(1)

    return with_uct if settings.planner == "uct" else with_graph


def agent_policy(agent: "SceneAgent") -> Policy:
    """A learned agent, which is shown text and poses only."""

    def begin(table: Table) -> Choose:
        search = agent.searcher(table.setups)
        return lambda turn: search(turn.episodes, turn.poses, turn.keys).argmax(1)

    return begin


def collection_policy(planning: Policy, planned: NDArray[np.bool_]) -> Policy:
    """The marked episodes are planned and the others are random."""

    def begin(table: Table) -> Choose:
        plan, wander = planning(table), random_policy(table)

        def choose(turn: Turn) -> NDArray[np.int64]:
            actions, rows = wander(turn), planned[turn.episodes]
            if rows.any():
                actions[rows] = plan(Turn._make(column[rows] for column in turn))
            return table.varied(turn.episodes, actions, turn.keys)

        return choose

    return begin
