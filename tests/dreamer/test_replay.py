import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayworld.data.storage import Location
from rayworld.dreamer.journal import Journal
from rayworld.dreamer.replay import Replay
from tests.dreaming import IMAGE, episode, numbers_of, settings_for


def replay_of(lengths, *, length=5, rewarded=(), **settings):
    chosen = settings_for(train__length=length, **settings)
    replay = Replay(chosen.replay, chosen.train, IMAGE)
    for rows, first in zip(lengths, np.cumsum([0, *lengths]), strict=False):
        if replay.takes(recording := episode(rows, first=first, rewarded=rewarded)):
            replay.add(recording)
    return replay


def draw(replay, count):
    return numbers_of(replay.windows(count, np.random.default_rng(0)))


@given(st.lists(st.integers(2, 1_200), min_size=1, max_size=12))
def test_it_holds_the_newest_whole_episodes_and_windows_follow_their_rows(lengths):
    replay, total, newest_first = replay_of(lengths, replay__capacity=1_000), sum(lengths), np.cumsum(lengths[::-1])
    assert len(replay) == max(newest_first[newest_first <= 1_000], default=1_000)
    windows, oldest = draw(replay, 50), total - len(replay)
    assert windows.min() >= oldest and windows.max() < total
    assert ((np.diff(windows) - 1) % len(replay) == 0).all()


def test_dreamerv2_draws_episodes_alike_drops_short_ones_and_favours_their_ends():
    starts = draw(replay_of([19, 5, 99], replay__draw="episodes"), 20_000)[:, 0]
    assert set(starts) == {*range(15), *range(24, 119)}
    assert np.mean(starts < 19) == pytest.approx(0.5, abs=0.02)
    assert np.mean(starts[starts < 19] == 14) == pytest.approx(6 / 20, abs=0.02)


def test_by_rows_an_episodes_first_and_last_are_drawn_over_half_as_often_as_others():
    counts = np.bincount(draw(replay_of([20, 80]), 20_000).flatten())
    assert counts[[0, 19, 20, 50, 99]] == pytest.approx([600, 600, 600, 1_000, 600], rel=0.15)


def test_rare_rewards_and_the_steps_before_them_are_favoured():
    windows = draw(replay_of([900], rewarded=[600], replay__rewarded=0.5), 4_000)
    assert np.mean((windows[:, 1:] == 600).any(1)) == pytest.approx(0.13, abs=0.02)
    assert np.mean(windows[:, 0] < 600) == pytest.approx(0.5 + 0.5 * 2 / 3, abs=0.02)


def test_a_mortal_replay_ends_returns_at_a_lost_life():
    replay = replay_of([], replay__mortal=True, train__discount=0.5)
    replay.add(episode(5, rewarded=[1, 4], lost=[2]))
    (window,) = replay.windows(1, np.random.default_rng(0))
    assert window["is_terminal"].tolist() == [False, False, True, False, False]
    assert window["to_go"] / math.tanh(1) == pytest.approx([0.5, 1, 0, 0.5, 1])


def test_ten_times_the_episodes_take_no_more_memory_or_files(tmp_path):
    replay, folder = replay_of([], replay__capacity=1_000), Location.parse(tmp_path)
    journal, held = Journal(folder, {"image": list(IMAGE)}, 1_000), []
    tracemalloc.start()
    for number in range(400):
        for store in (replay, journal):
            store.add(episode(100, first=100 * number, rewarded=range(100)))
        if number % 4 == 3:
            listed = journal.commit()
            journal.tidy()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < held[9] + 100_000
    assert len(folder.listing()) == 3
    reopened = list(Journal(folder, {"image": list(IMAGE)}, 1_000).reopen(folder, listed))
    assert np.array_equal(reopened[-1].images, episode(100, first=39_900).images) and len(reopened) == 12
