"""The default planner: real-time dynamic programming (Barto, Bradtke and Singh, 1995) on a graph of distinct states.

Descents follow the best action, and values are backed up as expectations over all outcomes, so that a rare loss
weighs exactly what it should. Each node also has a doubt: the chance that following the best actions from it leaves
the explored graph. Descents go where the doubt is, and the search ends early once no doubt that is left could make
another action better than the root's best.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.base.arrays import with_room
from rayworld.base.kernel import kernel
from rayworld.base.keys import fork, uniform
from rayworld.search.graph import UNEXPANDED, Edges, Graph
from rayworld.search.model import Model, Planner
from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes

DESCENTS_A_ROUND = 32
MAX_DEPTH = 40
LEAST_ERROR = 0.04
"""How far unexplored states' values are taken to be off on average, as a share of the best reward. Where optimism is
low, values vary more, and the error is half of what it lacks of 1."""
INDIFFERENCE = 0.003
"""A loss of value, on the same scale, that is not worth more search."""
_NO_DOUBT = 1e-4


class Estimates(NamedTuple):
    value: NDArray[np.float32]  # [nodes]
    doubt: NDArray[np.float32]  # [nodes]
    discount: float
    error: float  # of an unexplored state's value
    indifference: float


class BellmanPlanner(Planner):
    """Keeps its graph from move to move."""

    def __init__(self, model: Model, settings: SearchSettings) -> None:
        super().__init__(model, settings)
        self._graph = Graph(model)
        self._unexplored_value = settings.optimism * model.best_reward
        scale = abs(model.best_reward) or 1.0
        self._margins = scale * max(LEAST_ERROR, (1 - settings.optimism) / 2), scale * INDIFFERENCE
        self._value = self._doubt = np.empty(0, np.float32)

    def action_values(self, episodes: Nodes, states: NDArray[np.int8], keys: NDArray[np.int64]) -> NDArray[np.float32]:
        graph = self._graph
        roots = graph.roots(episodes, states)
        if graph.is_empty:
            self._value = self._doubt = np.empty(0, np.float32)
        searching = np.arange(len(roots))
        if len(new := roots[graph.edges.row_of[roots] == UNEXPANDED]):
            graph.expand(new)
        for first in range(0, self.settings.simulations, DESCENTS_A_ROUND):
            descents = min(DESCENTS_A_ROUND, self.settings.simulations - first)
            leaves, visited = _descend(
                graph.edges, self._estimates(), roots[searching], keys[searching], first, descents
            )
            if len(leaves):
                graph.expand(leaves)
            _back_up_all(graph.edges, self._estimates(), visited)
            searching = searching[_undecided(graph.edges, self._estimates(), roots[searching])]
            if not len(searching):
                break
        return _action_values(graph.edges, self._estimates(), roots)

    def _estimates(self) -> Estimates:
        nodes = len(self._graph.edges.row_of)
        self._value, self._doubt = (
            with_room(self._value, nodes, self._unexplored_value),
            with_room(self._doubt, nodes, 1),
        )
        return Estimates(self._value, self._doubt, self.settings.discount, *self._margins)


@kernel
def _action_value(edges: Edges, estimates: Estimates, row: int) -> float:
    value = 0.0
    for edge in range(np.uint64(edges.starts[row]), np.uint64(edges.starts[row + 1])):  # Unsigned ones index faster.
        later = estimates.discount * (1 - edges.ends[edge]) * estimates.value[np.uint32(edges.child[edge])]
        value += edges.chance[edge] * (edges.reward[edge] + later)
    return value


@kernel
def _doubt_through(edges: Edges, estimates: Estimates, edge: int) -> float:
    return estimates.discount * edges.chance[edge] * (1 - edges.ends[edge]) * estimates.doubt[edges.child[edge]]


@kernel
def _action_doubt(edges: Edges, estimates: Estimates, row: int) -> float:
    doubt = 0.0
    for edge in range(edges.starts[row], edges.starts[row + 1]):
        doubt += _doubt_through(edges, estimates, edge)
    return doubt


@kernel
def _back_up(edges: Edges, estimates: Estimates, node: int) -> int:
    """Update a node from its children, and return the row of its best action."""
    best, best_value = edges.row_of[node], -np.inf
    for row in range(edges.row_of[node], edges.row_of[node] + edges.actions):
        value = _action_value(edges, estimates, row)
        if value > best_value:
            best, best_value = row, value
    estimates.value[node], estimates.doubt[node] = best_value, _action_doubt(edges, estimates, best)
    return best


@kernel
def _same_children(edges: Edges, row: int, other: int) -> bool:
    first, count, other_first = edges.starts[row], edges.starts[row + 1] - edges.starts[row], edges.starts[other]
    index = 0
    if count == edges.starts[other + 1] - other_first:
        while index < count and edges.child[first + index] == edges.child[other_first + index]:
            index += 1
    return index == count


@kernel
def _rival(edges: Edges, estimates: Estimates, node: int, best: int) -> tuple[int, float]:
    """Of the actions that lead elsewhere than the best one, that which might be worth most, and how much."""
    rival, hope = best, -np.inf
    for row in range(edges.row_of[node], edges.row_of[node] + edges.actions):
        if not _same_children(edges, row, best):
            bound = _action_value(edges, estimates, row) + estimates.error * _action_doubt(edges, estimates, row)
            if bound > hope:
                rival, hope = row, bound
    return rival, hope


@kernel
def _undecided(edges: Edges, estimates: Estimates, roots: Nodes) -> NDArray[np.bool_]:
    undecided = np.empty(len(roots), np.bool_)
    for search, root in enumerate(roots):
        hope = _rival(edges, estimates, root, _back_up(edges, estimates, root))[1]
        undecided[search] = (
            hope > estimates.value[root] + estimates.indifference - estimates.error * estimates.doubt[root]
        )
    return undecided


@kernel
def _descend(
    edges: Edges, estimates: Estimates, roots: Nodes, keys: NDArray[np.int64], first: int, descents: int
) -> tuple[Nodes, Nodes]:
    """The distinct leaves that these descents reach, and every node on the way, in order."""
    leaves, leaf_count = np.empty(len(roots) * descents, np.int32), 0
    visited, visit_count = np.empty(len(leaves) * MAX_DEPTH, np.int32), 0
    for search in range(len(roots)):
        for descent in range(first, first + descents):
            node, key = roots[search], fork(keys[search], descent)
            for depth in range(MAX_DEPTH):
                visited[visit_count] = node
                visit_count += 1
                if edges.row_of[node] == UNEXPANDED:
                    if estimates.doubt[node] > 0:
                        leaves[leaf_count] = node
                        leaf_count += 1
                        estimates.doubt[node] = 0  # Turns this round's other descents elsewhere.
                    break
                row = _back_up(edges, estimates, node)
                if depth == 0:
                    rival = _rival(edges, estimates, node, row)[0]
                    if descent % 4 == 3 or _action_doubt(edges, estimates, rival) > estimates.doubt[node]:
                        row = rival
                doubt = _action_doubt(edges, estimates, row)
                if doubt < _NO_DOUBT:
                    break
                draw = uniform(fork(key, depth)) * doubt
                for edge in range(edges.starts[row], edges.starts[row + 1]):
                    node = edges.child[edge]
                    draw -= _doubt_through(edges, estimates, edge)
                    if draw < 0:
                        break
    return leaves[:leaf_count], visited[:visit_count]


@kernel
def _back_up_all(edges: Edges, estimates: Estimates, visited: Nodes) -> None:
    for node in visited[::-1]:
        _back_up(edges, estimates, node)


@kernel
def _action_values(edges: Edges, estimates: Estimates, roots: Nodes) -> NDArray[np.float32]:
    values = np.empty((len(roots), edges.actions), np.float32)
    for search in range(len(roots)):
        for action in range(edges.actions):
            values[search, action] = _action_value(edges, estimates, edges.row_of[roots[search]] + action)
    return values
