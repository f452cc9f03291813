"""Collecting, guiding and scoring, against games that rayworld has not touched."""

import dataclasses

import gymnasium
import numpy as np
import pytest

from rayworld.base.errors import InputError
from rayworld.data.recordings import Recording
from rayworld.data.storage import Location
from rayworld.dreamer.guide import LOST, Guide
from rayworld.dreamer.prediction import Forecast, deep_windows
from rayworld.explore.products import make_products
from rayworld.rollout.pixels.jobs import GuideJob, ScoreJob
from rayworld.rollout.pixels.marking import make_guide
from rayworld.rollout.pixels.scoring import score
from rayworld.rollout.pixels.seat import Seat
from rayworld.rollout.pixels.settings import GameSettings
from tests.dreaming import CUE, episode, run_for
from tests.exploring import CORRIDOR, MONTEZUMA, explore_here, job_for, recordings_of
from tests.games import Corridor

PLAIN = GameSettings(sticky=0, noops=0)


@pytest.fixture(scope="module")
def corridor(tmp_path_factory):
    """An exploration that has reached the prize."""
    job = job_for(folder := tmp_path_factory.mktemp("corridor"), env=CORRIDOR, steps=12_000, export__steps=500)
    assert explore_here(job).finish()["best_score"] == 2.5
    make_products(job)
    return folder


def test_atari_frames_are_the_pooled_grey_screen_shrunk_by_area():
    seat = Seat(MONTEZUMA, PLAIN, side=64, seed=0)
    seat.deal(rng := np.random.default_rng(0))
    bare = gymnasium.make(f"ale_py:{MONTEZUMA}", frameskip=1, repeat_action_probability=0, obs_type="grayscale")
    bare.reset(seed=0)
    for action in rng.integers(18, size=30).tolist():
        seat.step(action)
        pooled = np.maximum(*[bare.step(action)[0] for _ in range(4)][2:])
        expected = pooled.repeat(32, 0).repeat(2, 1).reshape(64, 105, 64, 5).mean((1, 3))
        assert np.abs(seat.image[..., 0] - expected).max() <= 0.5


def test_an_atari_episode_starts_after_1_to_30_idle_ticks_and_actions_stick():
    seat, rng, ticks, endings = Seat(MONTEZUMA, GameSettings(), side=0, seed=0), np.random.default_rng(0), set(), set()
    for _ in range(150):
        seat.deal(rng)
        ticks.add(seat.game._ale.getEpisodeFrameNumber())
    assert ticks == set(range(1, 31))
    for _ in range(4):
        seat.game.restart(0, idle_ticks=0)
        for action in [3, 4] * 10:
            seat.step(action)
        endings.add(seat.game._ale.getRAM().tobytes())
    assert len(endings) > 1


def test_a_collector_takes_exactly_its_steps_and_hands_them_all_over(tmp_path):
    collector = run_for(tmp_path, collect__piece=5).play_job(is_guided=False, guide_steps=0).start()
    rounds = [collector.play(None, 51), collector.play(None, 50, flush=True)]
    pieces = [piece for experience in rounds for piece in experience.recordings]
    assert sum(len(piece.actions) - 1 for piece in pieces) == 101
    assert max(len(piece.actions) for piece in pieces) == 6
    endings = [piece.score + piece.rewards.sum() for piece in rounds[0].recordings if len(piece.actions) == 3]
    assert endings == rounds[0].returns and len(endings) == 4


def test_a_guide_cuts_out_loops_and_ignores_other_sprites():
    def frames(places, rover):
        images = np.zeros((len(places), 8, 8, 1), np.uint8)
        images[np.arange(len(places)), 7, (np.arange(len(places)) + rover) % 8] = 255
        scenery = images.copy()
        images[np.arange(len(places)), 0, places] = 100
        return images, scenery

    def walk(places, rover):
        actions = np.append(-1, np.sign(np.diff(places)) + 1).astype(np.int16)
        return Recording(frames(places, rover)[0], actions, 0.0 * actions, actions < -1, False, 0, actions[:0])

    route = [0, 1, 2, 1, 1, 2, 3, 4]
    guide = Guide.of(walk(route, 0), frames(route, 0)[1])
    assert guide.steps.tolist() == [0, 4, 5, 6, 7]
    verdict = guide.judge(walk([1, 2, 2, 6, 4, 3], 3))
    assert verdict.progress.tolist() == [0, 1, 0, 0, 2, -1]
    assert verdict.advice.tolist() == [2, 2, 2, -1, -1, 2]
    assert guide.locate(np.full((8, 8, 1), 100, np.uint8), 0) == LOST
    assert [guide.locate(frames([2], 0)[0][0] | np.uint8(tint), 0) for tint in (1, 8)] == [2, LOST]


def test_detours_find_the_player_within_their_budget(corridor, tmp_path):
    job = GuideJob(
        env=CORRIDOR,
        archive=Location.parse(corridor / "dataset"),
        image=(10, 8, 1),
        most_steps=10**6,
        file=Location.parse(tmp_path / "guide"),
    )
    make_guide(job)
    guide = Guide.read(job.file)
    places = guide.frames.argmax(1)
    assert len(places) >= 30 and (np.diff(places) > 0).all() and set(guide.actions) - {-1} == {1}
    assert 100 < make_guide(dataclasses.replace(job, most_steps=200))["steps"] <= 200


def test_archive_starts_count_their_steps_and_stay_out_of_the_returns(corridor, tmp_path):

    run = run_for(tmp_path, env=CORRIDOR, prefill="archive", archive=str(corridor), steps=20_000, collect__starts=1)
    make_guide(run.guide_job())
    collector, before = run.play_job(is_guided=True, guide_steps=0).start(), next(Corridor.steps_taken)
    experience = collector.play(None, 2_000)
    assert next(Corridor.steps_taken) - before - 1 == 2_000
    assert experience.returns and not any(experience.returns)
    assert max(piece.images[0].argmax() for piece in experience.recordings) > 30


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"game__reset_seed": 7}, "of the reset seed 0"),
        ({"prefill_steps": 7}, "prefill_steps has no effect"),
        ({"env": CUE}, "give that as --env"),
        ({"steps": 12_000}, "must include the prefill's 12,000"),
    ],
)
def test_an_archive_that_does_not_fit_is_refused(corridor, tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        run_for(
            tmp_path, **{"env": CORRIDOR, "prefill": "archive", "archive": str(corridor), "steps": 20_000} | settings
        )


def test_the_blind_replay_scores_the_archives_best_where_nothing_is_random(corridor):
    job = ScoreJob(env=CORRIDOR, game=PLAIN, seed=0, episodes=range(30), player="random")
    assert [each for shard in job.shards() for each in score(shard)] == [0] * 30
    blind = dataclasses.replace(job, player="blind", source=Location.parse(corridor / "dataset"), episodes=range(2))
    assert score(blind) == [2.5, 2.5]
    assert score(dataclasses.replace(blind, game=dataclasses.replace(PLAIN, time_limit=39))) == [0, 0]
    assert all(each.score == 0 for each in recordings_of(corridor))


def test_predictions_are_judged_on_the_deeper_half_of_the_windows():
    images, actions = deep_windows([episode(24), episode(24, first=100)._replace(lead_in=np.zeros(50, np.int16))])
    assert images[0, :, 0, 1, 0].tolist() == list(range(100, 110)) and actions.shape == (15, 10)
    assert deep_windows([episode(14)]) is None
    truth = np.zeros((15, 2, 1, 3, 1), np.uint8)
    truth[5:] = 255
    assert Forecast(truth, truth * 0 + 204).errors() == pytest.approx({"prediction_error": 3 * 0.04, "still_error": 3})
