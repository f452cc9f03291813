import numpy as np

from rayworld.explore.messages import NEWS
from rayworld.explore.mirror import Mirror
from rayworld.explore.news import LATEST_KEPT, News
from rayworld.explore.table import CELL, FORMER


def test_an_explorer_hears_all_cells_once_and_then_a_bounded_number_of_changes():
    cells, news, none = np.zeros(5_000, CELL), News(), np.zeros(0, np.int64)
    cells["key"], cells["status"][0] = np.arange(5_000), FORMER
    assert news.tell("a", cells, none)["key"].tolist() == list(range(1, 5_000))
    news.post(np.array([7, 8]))
    assert news.tell("a", cells, np.array([3]))["key"].tolist() == [7, 8, 3]
    assert not len(news.tell("a", cells, none))
    news.post(np.arange(1, 4_000))
    assert news.tell("a", cells, none)["key"].tolist() == list(range(4_000 - LATEST_KEPT, 4_000))


def test_a_walk_offers_only_what_looks_better_and_each_cell_once():
    mirror, keys = Mirror(), np.arange(1, 5) << 40  # They all want the same row.
    mirror.hear(np.array([(keys[0], 9, 1, 5), (keys[1], 5, 1, 5), (keys[2], 5, 1, 50)], NEWS))
    mirror.begin_walk()
    mirror.meet(np.arange(1, 9_000), (0.0, 1.0, -1))  # Makes it grow.

    def meet(score):
        touched, bettered, is_news = mirror.meet(keys, (score, 1.0, -10))
        return (touched >> 40).tolist(), (bettered >> 40).tolist(), is_news

    assert meet(5.0) == ([2, 3, 4], [3, 4], True)
    assert meet(5.0) == ([], [], False)
    mirror.begin_spell()
    assert meet(9.0) == ([1], [2, 3, 4], True)
    assert (mirror.claim(keys, (5.0, 0.5, -10)) >> 40).tolist() == [4]
