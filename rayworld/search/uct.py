"""The Reader paper's planner: UCT (Kocsis and Szepesvári, 2006) with sampled outcomes and random rollouts.

One kernel serves every world. A world is a named tuple for which `allowed` and `sample` are defined with
`implement`. The true game always answers. A learned model answers from its graph, and a simulation that leaves the
graph is dropped and run again, with the same random numbers, once a batch of such states has been expanded.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import below, fork, uniform
from rayworld.search.graph import UNEXPANDED, Edges, Graph
from rayworld.search.model import Model, Planner
from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes

FINISHED = -1
_NONE = 0  # The root is no node's child or sibling, so its index can mean "none".


def allowed(world: Any, state: int, action: int) -> bool:
    """Whether the search should try this action."""
    raise NotImplementedError("only compiled code can call this")


def sample(world: Any, state: int, action: int, key: int) -> tuple[bool, int, int, float, bool]:
    """Whether the world can answer; if so, which outcome it is, the next state, the reward and whether it ends."""
    raise NotImplementedError("only compiled code can call this")


def implement(function: Callable[..., Any], world_type: type) -> Callable[[Callable[..., Any]], None]:
    """Define `allowed` or `sample` for one type of world. numba cannot cache a kernel that takes functions."""

    def register(body: Callable[..., Any]) -> None:
        overload(function, strict=False)(lambda world, *_: body if world.instance_class is world_type else None)

    return register


class Trees(NamedTuple):
    """One tree for each of B searches, with room for T nodes. Node 0 is the root."""

    discount: float
    exploration: float
    rollout: int
    nodes: NDArray[np.int64]  # [B]; in use
    simulations: NDArray[np.int64]  # [B]; finished
    steps: NDArray[np.int64]  # [B]; sampled from the world
    roots: NDArray[np.int64]  # [B]; states
    outcome: NDArray[np.int64]  # [B, T]; in a learned model, two codes are two outcomes even if they decode alike
    sibling: Nodes  # [B, T]; the next outcome of the same action
    first_child: Nodes  # [B, T, actions]
    visits: NDArray[np.int32]  # [B, T, actions]
    returns: NDArray[np.float32]  # [B, T, actions]; summed over the visits

    @classmethod
    def plant(cls, roots: NDArray[np.integer], actions: int, settings: SearchSettings) -> "Trees":
        shape = (len(roots), settings.simulations + 1, actions)
        return cls(
            discount=settings.uct_discount,
            exploration=settings.uct_exploration,
            rollout=settings.uct_rollout,
            nodes=np.ones(len(roots), np.int64),
            simulations=np.zeros(len(roots), np.int64),
            steps=np.zeros(len(roots), np.int64),
            roots=roots.astype(np.int64),
            outcome=np.zeros(shape[:2], np.int64),
            sibling=np.zeros(shape[:2], np.int32),
            first_child=np.zeros(shape, np.int32),
            visits=np.zeros(shape, np.int32),
            returns=np.zeros(shape, np.float32),
        )

    def root_values(self) -> NDArray[np.float32]:  # [B, actions]; an action never tried is worth -inf
        visits = self.visits[:, 0]
        return np.where(visits > 0, self.returns[:, 0] / np.maximum(visits, 1), -np.inf).astype(np.float32)


class UCTPlanner(Planner):
    def __init__(self, model: Model, settings: SearchSettings) -> None:
        super().__init__(model, settings)
        self._graph = Graph(model)

    def action_values(self, episodes: Nodes, states: NDArray[np.int8], keys: NDArray[np.int64]) -> NDArray[np.float32]:
        trees = Trees.plant(self._graph.roots(episodes, states), self._graph.edges.actions, self.settings)
        while len(wanted := (waiting := grow(self._graph.edges, trees, keys))[waiting != FINISHED]):
            self._graph.expand(wanted.astype(np.int32))
        return trees.root_values()


@implement(allowed, Edges)
def _is_valid(world: Edges, state: int, action: int) -> bool:
    return world.valid[state, action]


@implement(sample, Edges)
def _sample_edge(world: Edges, state: int, action: int, key: int) -> tuple[bool, int, int, float, bool]:
    if world.row_of[state] == UNEXPANDED:
        return False, 0, state, 0.0, False
    row = world.row_of[state] + action
    edge, draw = world.starts[row], uniform(key)
    while edge + 1 < world.starts[row + 1] and draw >= world.chance[edge]:
        draw -= world.chance[edge]
        edge += 1
    return True, edge, int(world.child[edge]), float(world.reward[edge]), uniform(fork(key, 0)) < world.ends[edge]


@kernel
def random_action(world: Any, state: int, actions: int, key: int) -> int:
    """Uniform over the allowed actions."""
    while True:
        key = fork(key, 1)
        if allowed(world, state, below(key, actions)):
            return below(key, actions)


@kernel
def grow(world: Any, trees: Trees, keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Run each tree's remaining simulations. Returns FINISHED, or the state that the tree is waiting for."""
    budget, actions = trees.visits.shape[1] - 1, trees.visits.shape[2]
    outcome_of, sibling, first_child = trees.outcome, trees.sibling, trees.first_child
    visits, returns = trees.visits, trees.returns
    path, rewards = np.empty((budget, 2), np.int64), np.empty(budget)
    waiting = np.full(len(keys), FINISHED)
    for tree in range(len(keys)):
        while trees.simulations[tree] < budget:
            key = fork(keys[tree], trees.simulations[tree])
            node, outcome, state, depth, answered, ended = 0, 0, trees.roots[tree], 0, True, False
            while answered and not ended and (depth == 0 or node != _NONE):
                action = _most_promising(
                    world, state, visits, returns, tree, node, trees.exploration, fork(key, 2 * depth)
                )
                answered, outcome, state, rewards[depth], ended = sample(world, state, action, fork(key, 2 * depth + 1))
                path[depth, 0], path[depth, 1] = node, action
                depth += 1
                node = first_child[tree, node, action]
                while node != _NONE and outcome_of[tree, node] != outcome:
                    node = sibling[tree, node]

            is_new, value, weight, steps = not ended, 0.0, 1.0, depth
            while answered and not ended and steps < depth + trees.rollout:
                action = random_action(world, state, actions, fork(key, 2 * steps))
                answered, _, state, reward, ended = sample(world, state, action, fork(key, 2 * steps + 1))
                value, weight, steps = value + weight * reward, weight * trees.discount, steps + 1
            if not answered:
                waiting[tree] = state
                break

            if is_new:
                node, parent, action = trees.nodes[tree], path[depth - 1, 0], path[depth - 1, 1]
                outcome_of[tree, node], sibling[tree, node] = outcome, first_child[tree, parent, action]
                first_child[tree, parent, action] = node
                trees.nodes[tree] += 1
            for level in range(depth - 1, -1, -1):
                value = rewards[level] + trees.discount * value
                visits[tree, path[level, 0], path[level, 1]] += 1
                returns[tree, path[level, 0], path[level, 1]] += value
            trees.simulations[tree] += 1
            trees.steps[tree] += steps
    return waiting


@kernel
def _most_promising(
    world: Any, state: int, visits: Nodes, returns: NDArray[np.float32], tree: int, node: int, weight: float, key: int
) -> int:
    """An action not yet tried, at random, or else the one with the highest upper confidence bound."""
    actions, total = visits.shape[2], 0
    for action in range(actions):
        total += visits[tree, node, action]
    spread = weight * weight * np.log(max(total, 1))
    best, best_score = 0, -np.inf
    for action in range(actions):
        if allowed(world, state, action):
            tries = visits[tree, node, action]
            if tries:
                score = returns[tree, node, action] / tries + np.sqrt(spread / tries)
            else:
                score = 1e30 * (1 + uniform(fork(key, action)))
            if score > best_score:
                best, best_score = action, score
    return best
