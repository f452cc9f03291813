"""A learner and a collector together, without Ray."""

import shutil

import gymnasium
import numpy as np
import pytest

import rayworld
from rayworld import launch
from rayworld.base.errors import DamagedFileError, InputError, RayworldError
from rayworld.data.tensors import read_tensors
from tests.dreaming import CUE, play_job, train_here

BUDGET = {"steps": 4_000, "prefill_steps": 500, "train__every": 10, "train__discount": 0.5}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    training, statuses = train_here(play_job(folder := tmp_path_factory.mktemp("cue"), **BUDGET))
    training.finish()
    return folder, statuses


def test_it_learns_from_pixels_in_imagination_at_the_set_ratio(trained):
    _, statuses = trained
    assert (statuses[-1].steps, statuses[-1].updates) == (4_000, 350)
    assert statuses[1].metrics["return"] == pytest.approx(4, abs=1)
    assert statuses[-1].metrics["return"] > 10
    assert max(np.diff([status.updates for status in statuses[1:]])) <= 13


def test_a_loaded_policy_plays_the_game_from_its_observations(trained):
    agent, env, total = rayworld.load(trained[0] / "run", greedy=True, seed=0), gymnasium.make(CUE), 0
    for seed in range(5):
        agent.reset()
        frame, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            frame, reward, _, is_over, _ = env.step(agent.act(frame))
            total += reward
    assert total >= 55
    for form in (frame[..., 0], frame.tolist(), frame / 255, frame.repeat(3, 2), frame.repeat(4, 0).repeat(2, 1)):
        assert np.array_equal(agent._see(form), frame)
    for bad, cause in ((frame[:3], "at least"), ("frame", "2 or 3 axes"), (frame * np.nan, "from 0 to 255")):
        with pytest.raises(InputError, match=cause):
            agent.act(bad)


def test_evaluate_plays_again_and_imports_only_a_module_that_the_user_names(trained, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    command = ["evaluate", str(trained[0] / "run"), "--eval-episodes", "30"]
    assert launch.main(command) == 2
    assert launch.main([*command, "--env", "tests.games:Corridor-v0"]) == 2
    assert launch.main([*command, "--env", CUE, "--game.time-limit", "5", "--gif", str(tmp_path / "a.gif")]) == 0
    said = capsys.readouterr()
    assert "give that as --env" in said.err and "sees frames of [6, 6, 1]" in said.err
    _, episodes, mean, *_ = said.out.splitlines()[2].strip("|").split("|")
    assert int(episodes) == 30 and 4 < float(mean) <= 5
    assert (tmp_path / "a.gif").read_bytes().startswith(b"GIF")


def test_a_larger_budget_goes_on_with_the_replay_the_ratio_and_the_return(trained, tmp_path):
    training, statuses = train_here(play_job(tmp_path, [trained[0]], **BUDGET | {"steps": 4_500}))
    assert statuses[0].steps == 4_000 and len(training._replay) > 4_500
    assert max(np.diff([350, *(status.updates for status in statuses)])) <= 13 and statuses[-1].updates == 400
    assert min(status.metrics["return"] for status in statuses) > 10


def test_a_damaged_replay_is_named(trained, tmp_path):
    shutil.copytree(trained[0] / "run", tmp_path / "run")
    (file := next((tmp_path / "run/replay").iterdir())).write_bytes(file.read_bytes()[:-9])
    with pytest.raises(DamagedFileError, match=f"{file.name} is damaged.*to train afresh"):
        play_job(tmp_path, **BUDGET).learner.start()


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("rayworld.base.pacing.Pace.is_due", True)
    play = play_job(tmp_path, **BUDGET)
    training, statuses = train_here(play, until=700)
    training._networks.reward[0].weight.data[0, 0] = np.inf
    good = statuses[-1].updates
    with pytest.raises(RayworldError, match=f"not finite. The last good checkpoint, of update {good}, is .*checkpoint"):
        training.learn([play.start().play(None, 100)])
    with pytest.raises(RayworldError, match="not finite"):
        training.finish()
    stored = read_tensors(play.learner.folder / "checkpoint.safetensors")
    assert stored.about["updates"] == good and all(np.isfinite(each).all() for each in stored.arrays.values())
    assert rayworld.load(tmp_path / "run/checkpoint.safetensors").act(np.zeros((6, 6))) in range(3)


def test_a_game_whose_episodes_dreamerv2_would_all_drop_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no episode of train\.length = 50 steps"):
        train_here(play_job(tmp_path, replay__draw="episodes", train__length=50))
