import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rayworld.explore.lottery import Lottery
from rayworld.explore.settings import SelectSettings
from rayworld.explore.table import ALWAYS, CELL, NEVER, ON_PROGRESS, VISIT, CellTable
from rayworld.explore.tree import STEP, ActionTree
from rayworld.explore.weights import weigh


def grow(tree, parent, actions):
    steps = np.array([(action, action / 2, 0) for action in actions], STEP)
    return tree.extend(np.array([parent], np.int32), np.array([0, len(steps)]), steps)[-1]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6).map(tuple), min_size=1, max_size=12))
def test_the_tree_holds_each_prefix_once_and_prunes_to_what_is_used(trajectories):
    def prefixes(kept):
        return len({each[:length] for each in kept for length in range(len(each) + 1)})

    tree = ActionTree()
    tips = np.array([grow(tree, tree.reset(2**32 - 1), each) for each in trajectories])
    assert len(tree.rows) == 1 + prefixes(trajectories)
    kept, tips = trajectories[::2], tree.prune(tips[::2].copy())[tips[::2]]
    assert [tuple(tree.rows["action"][tree.path(tip)]) for tip in tips] == [(2**32 - 1, *each) for each in kept]
    assert [grow(tree, tree.reset(2**32 - 1), each) for each in kept] == tips.tolist()
    assert len(tree.rows) == 1 + prefixes(kept)


def test_the_lottery_follows_its_weights_as_they_change():
    rng = np.random.default_rng(0)
    weights = rng.random(37)
    lottery = Lottery(weights)
    slots = np.array([30, 3, 4, 3, 36])
    weights[slots] = [0, 5, 0, 5, 2]
    lottery.set(slots, weights[slots])
    counts = np.bincount(lottery.draw(50_000, rng), minlength=37)
    assert not counts[weights == 0].any()
    assert stats.chisquare(counts[weights > 0], 50_000 * weights[weights > 0] / weights.sum()).pvalue > 0.01


@pytest.mark.parametrize(
    ("visit", "replaces", "is_progress"),
    [
        ((11, 0.1, 99), True, True),
        ((10, 1.0, 99), True, True),
        ((10, 0.5, 19), True, False),
        ((10, 0.5, 20), False, False),
        ((10, 0.4, 1), False, False),
        ((9, 1.0, 1), False, False),
    ],
)
@pytest.mark.parametrize("forget", [NEVER, ON_PROGRESS, ALWAYS])
def test_a_cell_keeps_its_best_visit(visit, replaces, is_progress, forget):
    table, one = CellTable(np.zeros(1, CELL)), np.array([0, 1])
    table.claim(np.array([(10, 0.5, 20, 1)], VISIT), np.array([0, 2]), np.array([-7, 8]), forget)
    table.rows["seen"] = 5
    slots, granted = table.claim(np.array([(*visit, 2)], VISIT), one, np.array([-7]), forget)
    assert (slots.tolist(), granted.tolist()) == ([1], [replaces])
    forgets = {NEVER: False, ON_PROGRESS: is_progress, ALWAYS: replaces}[forget]
    expected = (2, 1.0, 0 if forgets else 5) if replaces else (1, 0.5, 5)
    assert table.rows[["node", "share", "seen"]][1:].tolist() == [expected, (1, 0.5, 5)]
    assert table.find(np.array([8, 9])).tolist() == [2, -1]


def test_weights_are_the_formulas():
    cells = np.zeros(3, CELL)
    cells["seen"], cells["chosen"], cells["fruitless"] = [0, 3, 8], [0, 1, 4], [0, 1, 0]
    cells["score"], cells["safety"], cells["share"] = [400, 150, -5], [1, 0.5, 1], [0.25, 1, 1]
    records = np.array([0.0, 50, 100, 400])

    def weights(**settings):
        return weigh(cells, SelectSettings(**settings), records).tolist()

    assert weights(weighting="nature") == pytest.approx([1, 1 / 2, 1 / 3])
    assert weights(weighting="counts") == pytest.approx([98.0306, 1.83174, 1.11062], rel=1e-5)
    assert weights(weighting="counts", constant=1, fruitless=2)[1] == pytest.approx(4.83074, rel=1e-5)
    assert weights() == pytest.approx([0.25, 0.3 * 0.25 / 16, 1 / 50 / 81])
