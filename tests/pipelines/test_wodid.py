"""`rayworld wodid` on a private Ray."""

import contextlib
import csv
from pathlib import Path

import gymnasium
import PIL.Image
import pytest

import rayworld
from rayworld import launch
from rayworld.base.errors import InputError
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.data.tensors import read_tensors
from rayworld.explore.products import make_products
from rayworld.pipelines.pipeline import Home
from rayworld.pipelines.request import read_request
from rayworld.pipelines.resume import enrol
from rayworld.pipelines.wodid import stages
from rayworld.pipelines.wodid.pipeline import Wodid
from rayworld.pipelines.wodid.run import WodidRun
from tests.browser import shown
from tests.commands import runs_of
from tests.dreaming import CUE, play_job
from tests.exploring import MONTEZUMA, explore_here, job_for

TUNING = Path(__file__).parents[2] / "tuning"


def test_both_arms_run_on_atari_with_the_same_budget(commands, tmp_path, capsys, monkeypatch):
    flags = ("--preset", "tiny", "--prefill", "archive", "random", "--out", out := tmp_path / "out")
    commands.wodid(*flags).succeed()
    archive, control = runs_of(out)
    assert [(run["prefill"], run["method"]) for run in (archive, control)] == [
        ("archive", "guided"),
        ("random", "plain"),
    ]
    for run in (archive, control):
        assert (run["status"], run["steps"], run["updates"], run["eval_episodes"]) == ("finished", 4_000, 125, 4)
        assert run["mean_return"] == sum(run["returns"]) / 4 and run["prediction_error"] > 0
        assert PIL.Image.open(out / run["path"] / "prediction.gif").n_frames > 5
    assert archive["still_error"] == control["still_error"]
    assert [row["prefill"] for row in csv.DictReader((out / "table.csv").read_text().splitlines())] == [
        "archive",
        "random",
    ]
    assert PIL.Image.open(out / "learning.png").size > (500, 0)
    page = shown(out / "report.html")
    assert [row["the paper"] for row in page.tables[0]] == ["2,080 at full size", "1,080 at full size"]
    assert len(page.captions) == 6

    frame, _ = gymnasium.make(f"ale_py:{MONTEZUMA}").reset(seed=0)
    assert rayworld.load(out / archive["path"]).act(frame) in range(18)
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    assert launch.main(["wodid", *map(str, flags)]) == 0
    assert launch.main(["wodid", *map(str, flags), "--train.batch", "8"]) == 2
    said = capsys.readouterr()
    assert "0 of 2 runs to do" in said.out and "train.batch is 16 there and 8 here" in said.err


@pytest.mark.parametrize(
    ("name", "seeds", "arms"),
    [
        ("wodid", 5, ["archive plain", "random plain"]),
        ("wodid-doorkey", 5, ["archive imagination", "archive plain", "random plain"]),
        ("wodid-montezuma", 1, ["archive guided", "archive imitation", "random plain"]),
    ],
)
def test_the_tuning_files_hold_their_arms(name, seeds, arms):
    runs = [recipe.settings for recipe in read_request(Wodid(), {}, str(TUNING / f"{name}.yaml")).recipes]
    assert sorted(f"{run.prefill} {run.method}" for run in runs) == sorted(arms * seeds)
    assert len({run.steps for run in runs}) == 1
    if name == "wodid-doorkey":
        assert len({(run.prefill_steps, run.train.every, run.game.reset_seed) for run in runs}) == 1
        assert not any(run.collect.starts or run.train.loss.imitation or run.replay.progress for run in runs)


def test_a_study_takes_further_arms_but_no_other_exploration(tmp_path):
    results, common = Results("wodid", ""), {"out": [str(tmp_path)], "env": [CUE]}
    for flags in ({"prefill": ["random"]}, {}, {"method": ["plain", "imitation"], "seed": ["1"]}):
        enrol(read_request(Wodid(), common | flags), results)
    assert [run["method"] for run in results.runs] == ["plain", "guided", "plain", "imitation"]
    with pytest.raises(InputError, match=r"explore\.walk\.patience is 40 there and 20 here"):
        enrol(read_request(Wodid(), common | {"explore.walk.patience": ["20"]}), results)


def test_a_short_run_still_imagines_and_its_arms_make_as_many_updates(tmp_path):
    jobs = [play_job(tmp_path, preset="small", steps=5_000, prefill=arm).learner for arm in ("archive", "random")]
    assert [(job.train.pretrain, job.updates_by(5_000)) for job in jobs] == [(39, 156), (2, 156)]


def test_runs_that_name_one_exploration_in_two_ways_share_it(tmp_path, monkeypatch):
    flags = {"env": [CUE], "explore.return_by": ["auto", "replay"], "probe_steps": ["0"]}
    home, explored = Home(Location.parse(tmp_path), ""), []
    runs = [WodidRun(recipe, home) for recipe in read_request(Wodid(), flags).recipes]
    monkeypatch.setattr(stages, "whole_crew", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(stages, "explore_and_export", lambda job, *_: explored.append(job.folder / "dataset"))
    stages.explore_shared(runs, None, None, None)
    assert [run.archive for run in runs] == explored * 2


def test_the_archive_of_an_edited_game_is_refused(tmp_path):
    explore_here(job := job_for(tmp_path, env=CUE, steps=300, export__steps=50)).finish()
    make_products(job)
    flags = {"env": [CUE], "archive": [str(tmp_path)]}
    assert read_request(Wodid(), flags).recipes[0].given == job.folder / "dataset"
    with pytest.raises(InputError, match=f"has changed since .* --env-version '{job.settings.env_version}'"):
        read_request(Wodid(), flags | {"env_version": ["edited"]})


def checkpoint_of(out):
    files = list(out.glob("runs/*/checkpoint.safetensors"))
    return read_tensors(Location.parse(files[0])).about if files else {"steps": 0}


@pytest.mark.slow
def test_sigkill_of_a_player_the_learner_and_the_driver_costs_no_return(commands, tmp_path):
    budget = ("--steps", 12_000, "--prefill-steps", 500, "--train.every", 10, "--train.checkpoint-seconds", 0)
    game = ("--env", CUE, "--train.discount", 0.5, "--probe-steps", 0, "--collect.actors", 2)
    flags = ("--preset", "tiny", "--prefill", "random", *game, *budget)
    driver = commands.wodid(*flags, "--out", out := tmp_path / "out")
    driver.until(lambda: checkpoint_of(out)["steps"] > 1_000)
    driver.until(lambda: driver.titled("ray::CollectorActor")).kill()
    driver.until(lambda: checkpoint_of(out)["steps"] > 4_000)
    driver.until(lambda: driver.titled("ray::Learner")).kill()
    learned_by = checkpoint_of(out)["steps"]
    driver.until(lambda: checkpoint_of(out)["steps"] > learned_by + 1_000)
    driver.kill()
    assert not list(out.glob("runs/*/weights*"))

    commands.wodid(*flags, "--out", out).succeed()
    (run,), about = runs_of(out), checkpoint_of(out)
    assert (run["steps"], run["updates"]) == (12_000, 1_150) and run["mean_return"] > 11
    assert min(total / count for steps, count, total in about["curve"] if steps > learned_by and count > 9) > 9
    assert sum(steps for _, steps, _ in about["replay"]) > 11_500
