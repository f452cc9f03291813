import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayworld.search import graph, uct
from rayworld.search.model import Outcomes
from rayworld.search.planners import planner_for
from rayworld.search.settings import SearchSettings
from rayworld.search.states import StateTable

# state: for each of three actions, its outcomes as (chance, next state, reward, ends)
STOP = [(1, 9, 0, 1)]
GAMBLE = {
    0: [[(1, 9, 0.5, 1)], [(0.8, 9, 1, 1), (0.2, 9, -1, 1)], [(0.5, 1, 0.25, 0), (0.5, 2, 0.25, 0)]],
    1: [STOP, [(1, 9, 1, 1)], STOP],
    2: [[(1, 9, 0.8, 1)], STOP, STOP],
    9: [STOP] * 3,
}
CORRIDOR = {
    cell: [[(1, max(cell - 1, 0), 0, 0)], [(1, cell + 1, cell == 19, cell == 19)], [(1, cell, 0, 0)]]
    for cell in range(21)
}


class Tabular:
    actions = 3
    best_reward = 1.0

    def __init__(self, table):
        self.table, self.states, self.expanded = table, StateTable(1), []

    def expand(self, nodes):
        rows = [(node, row) for node in nodes for row in self.table[self.states.state_of[node, 0]]]
        self.expanded += [(self.states.episode_of[node], self.states.state_of[node, 0]) for node in nodes]
        chance, after, reward, ends = np.array([each for _, row in rows for each in row], np.float32).T.copy()
        episodes = self.states.episode_of[[node for node, row in rows for _ in row]]
        child = self.states.number(episodes, after.astype(np.int8)[:, None])
        return Outcomes(np.cumsum([0, *(len(row) for _, row in rows)]), child, chance, reward, ends)


def values(planner, states):
    episodes = np.arange(len(states), dtype=np.int32)
    return planner.action_values(episodes, np.array(states, np.int8)[:, None], episodes.astype(np.int64))


def test_bellman_values_are_exact_expectations():
    planner = planner_for(Tabular(GAMBLE), SearchSettings(discount=0.9))
    assert values(planner, [0, 2]) == pytest.approx(np.array([[0.5, 0.6, 0.25 + 0.9 * 0.9], [0.8, 0, 0]]))


def test_uct_approaches_them():
    planner = planner_for(Tabular(GAMBLE), SearchSettings(planner="uct", simulations=5000))
    assert values(planner, [0])[0] == pytest.approx([0.5, 0.6, 1.06], abs=0.15)


@pytest.mark.parametrize("planner", ["bellman", "uct"])
def test_no_state_is_evaluated_twice(planner):
    model = Tabular(CORRIDOR)
    search = planner_for(model, SearchSettings(planner=planner))
    for states in ([16, 17], [17, 18]):
        assert values(search, states).argmax(1).tolist() == [1, 1]
    assert len(model.expanded) == len(set(model.expanded)) > 6


def test_bellman_walks_a_corridor_longer_than_one_search_can_see():
    planner, cell = planner_for(Tabular(CORRIDOR), SearchSettings()), 0
    for _ in range(20):
        cell = CORRIDOR[cell][values(planner, [cell]).argmax()][0][1]
    assert cell == 20


def test_a_full_graph_starts_again_with_the_same_answer(monkeypatch):
    monkeypatch.setattr(graph, "_MAX_OUTCOMES", 1)
    model = Tabular(GAMBLE)
    planner = planner_for(model, SearchSettings())
    first = values(planner, [0])
    values(planner, [2])
    assert model.states.count == 2
    assert np.array_equal(values(planner, [0]), first)


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(-2, 2), st.integers(-128, 127)), min_size=1), max_size=6)
)
def test_states_are_numbered_as_a_dict_would(batches):
    table, reference = StateTable(2), {}
    for batch in batches:
        rows = np.array(batch)
        nodes = table.number(rows[:, 0].astype(np.int32), rows[:, 1:].astype(np.int8))
        assert nodes.tolist() == [reference.setdefault(row, len(reference)) for row in batch]


def test_uct_keeps_apart_outcomes_that_are_one_state():
    def nodes(ways):
        world = {0: [[(1 / ways, 0, 0, 0)] * ways] * 3}
        search = graph.Graph(Tabular(world))
        search.expand(roots := search.roots(np.zeros(1, np.int32), np.zeros((1, 1), np.int8)))
        trees = uct.Trees.plant(roots, 3, SearchSettings(simulations=200))
        uct.grow(search.edges, trees, np.zeros(1, np.int64))
        child, count = trees.first_child[0, 0, 0], 0
        while child:
            child, count = trees.sibling[0, child], count + 1
        return count

    assert [nodes(1), nodes(4)] == [1, 4]


def test_uct_tries_only_the_moves_that_the_model_calls_valid():
    class Fenced(Tabular):
        def expand(self, nodes):
            outcomes = super().expand(nodes)
            return outcomes._replace(valid=np.tile([True, False, True], (len(outcomes.child), 1)))

    world = {0: [[(1, 1, 0, 0)]] * 3, 1: [[(1, 1, 0.5, 1)], [(1, 1, 1, 1)], [(1, 1, 0.5, 1)]]}
    planner = planner_for(Fenced(world), SearchSettings(planner="uct", simulations=100))
    found = planner.action_values(np.zeros(1, np.int32), np.zeros((1, 1), np.int8), np.zeros(1, np.int64))
    assert found[0] == pytest.approx([0.9 * 0.5] * 3)
