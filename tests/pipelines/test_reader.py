"""The command on a private Ray."""

import csv
import os
import shutil
from contextlib import suppress

import pandas
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import rayworld
from rayworld.runtime.cluster import Capacity
from tests.commands import SMALL, assert_same_study, free_port, runs_of
from tests.support import scene

BRIEF = ("--preset", "tiny", "--variant", "one-sl", "--eval-split", "val")


def test_a_run_learns_and_records_everything(unbroken):
    (run,) = runs_of(unbroken)
    assert (run["status"], run["frames"], run["eval_episodes"], run["optimum"]) == ("finished", 220_000, 500, 0.9475)
    assert 0.75 < run["win_rate_interval"][0] < run["win_rate"] < run["win_rate_interval"][1]
    assert run["dynamics_total_variation"] < 0.2
    assert run["imagined_reward_accuracy"] > 0.95

    episodes = pandas.read_parquet(unbroken / run["path"] / "evaluation")
    assert (len(episodes), sum(rewards[-1] > 0 for rewards in episodes["rewards"])) == (500, run["wins"])
    assert pandas.read_parquet(unbroken / run["dataset"])["simulator_calls"].sum() == run["simulator_calls"] > 0
    with (unbroken / "table.csv").open() as file:
        assert [float(row["win_rate"]) for row in csv.DictReader(file)] == [run["win_rate"]]
    assert rayworld.load(unbroken).predict(scene(), 3)[0].scene["inventory"] == "blessed axe"


def test_every_stage_has_curves(unbroken):
    (folder,) = (unbroken / "tensorboard").iterdir()
    curves = EventAccumulator(str(folder)).Reload()
    assert curves.Scalars("collect/win_rate")[-1].step == 220_000
    assert curves.Scalars("evaluate/win_rate")[-1].value == pytest.approx(runs_of(unbroken)[0]["win_rate"])
    losses = curves.Scalars("train/transition")
    assert [point.step for point in losses] == [50, 100, 150, 200, 250, 300]
    assert losses[-1].value < 0.7 * losses[0].value


def test_a_finished_study_is_not_run_again(unbroken, commands, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "moved")
    assert "0 of 1 runs to do" in commands.reader(*SMALL, "--out", out).succeed().output
    assert runs_of(out) == runs_of(unbroken)


@pytest.mark.slow
def test_ctrl_c_leaves_nothing_running_and_one_core_finishes_the_same_study(unbroken, commands, tmp_path):
    first = commands.reader(*SMALL, "--out", out := tmp_path / "out")
    first.says("train:")
    listening, programs = set(), set()
    for process in (first.process, *first.descendants()):
        with suppress(psutil.NoSuchProcess):
            listening |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
            programs |= {os.path.basename(word) for word in process.cmdline()}
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "raylet" in programs
    assert "dashboard.py" not in programs  # It would ask cloud metadata addresses where it is running.

    second = commands.reader(*SMALL, "--out", out)
    assert second.wait() == 2
    first.until(lambda: list(out.glob("runs/*/checkpoint*")))
    first.press_ctrl_c()
    assert first.wait() == 130
    assert "in use by a running study" in second.output
    assert "Traceback" not in first.output
    assert not first.descendants()
    (run,) = runs_of(out)
    assert run["status"] == "interrupted"
    assert f"{run['path']}: interrupted" in first.output

    drafts = (out / run["path"] / ".killed.draft", out / run["path"] / ".tmpAbC123", out / "data/.killed.draft")
    for draft in drafts:
        draft.touch()
    assert not commands.reader(*SMALL, "--out", out, "--cpus", "1").succeed().descendants()
    assert not any(draft.exists() for draft in drafts)
    assert_same_study(out, unbroken)


@pytest.mark.slow
def test_raising_every_budget_after_damage_gives_what_a_fresh_run_would(unbroken, commands, tmp_path):
    out, budgets = tmp_path / "out", ("--frames", "60000", "--eval-episodes", "70", "--train.updates", "200")
    commands.reader("--preset", "tiny", "--eval-split", "val", *budgets, "--out", out, "--cpus", "1").succeed()
    next(out.glob("data/*/part-00000.parquet")).write_bytes(b"damaged")
    commands.reader(*SMALL, "--out", out).succeed()
    assert_same_study(out, unbroken)


@pytest.mark.slow
def test_more_episodes_reuse_the_weights_and_the_episodes_so_far(unbroken, commands, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "out")
    shutil.rmtree(out / "data")
    flags = ["510" if flag == "500" else flag for flag in SMALL]
    output = commands.reader(*flags, "--out", out).succeed().output
    assert "collect:" not in output
    assert "train:" not in output
    before, after = (pandas.read_parquet(study / runs_of(study)[0]["path"] / "evaluation") for study in (unbroken, out))
    assert (len(after), len(runs_of(out))) == (510, 1)
    assert after[:500].equals(before)


@pytest.mark.slow
def test_a_grid_shares_its_dataset_and_its_deals(commands, tmp_path):
    grid = ("--seed", "0", "1", "--method", "reader", "oracle", "random", "--collect.seed", "7")
    driver = commands.reader(*BRIEF, *grid, "--out", out := tmp_path / "out")
    driver.says("train:")
    (out / "report.html").write_text("written meanwhile")
    output = driver.succeed().output
    assert "6 finished" in (out / "report.html").read_text()
    assert output.count("collect: 20,000/20,000") == len(list((out / "data").iterdir())) == 1
    assert "TERMINATED" in output
    runs = {(run["method"], run["seed"]): run for run in runs_of(out)}
    deals = {key: tuple(pandas.read_parquet(out / run["path"] / "evaluation")["manual"]) for key, run in runs.items()}
    assert deals["reader", 0] == deals["oracle", 0] == deals["random", 0] != deals["reader", 1]
    for seed in (0, 1):
        assert runs["random", seed]["win_rate"] < 0.3
        assert runs["oracle", seed]["win_rate"] > 0.9
        assert runs["reader", seed]["win_rate"] > 0.4
    assert (out / "table.md").read_text() in output


@pytest.mark.slow
def test_collection_can_alternate_with_training(commands, tmp_path):
    commands.reader(*BRIEF, "--collect.rounds", "2", "--frames", "12000", "--out", out := tmp_path / "out").succeed()
    (run,) = runs_of(out)
    episodes = pandas.read_parquet(out / run["dataset"])
    assert (run["frames"], run["simulator_calls"], run["updates"]) == (12_000, 0, 300)
    won = episodes["rewards"].map(lambda rewards: rewards[-1] > 0).groupby(episodes["policy"]).mean()
    assert won["reader"] > won["random"] + 0.15


def test_ray_starts_under_a_long_temporary_folder_and_a_missing_gpu_is_refused(commands, tmp_path):
    (temporary := tmp_path / ("long" * 20)).mkdir()
    commands.environment["TMPDIR"] = str(temporary)
    del commands.environment["RAY_TMPDIR"]
    command = commands.reader(*BRIEF, "--gpus", "1000", "--out", tmp_path / "out")
    assert command.wait() == 2
    assert "--gpus asks for 1000, and this machine has" in command.output


@pytest.mark.parametrize(("scheme", "cause"), [("", "Connection refused"), ("http://", "or use `ray job submit`")])
def test_a_cluster_that_cannot_be_joined_is_named(commands, tmp_path, scheme, cause):
    commands.environment["RAY_ADDRESS"] = f"{scheme}127.0.0.1:{free_port()}"
    command = commands.reader(*BRIEF, "--out", tmp_path / "out")
    assert command.wait() != 0
    assert cause in command.output.splitlines()[-1]
    assert "Traceback" not in command.output


@pytest.mark.parametrize(
    ("gpus", "learners", "share"),
    [(0, 5, 0), (1, 1, 1), (4, 3, 1), (1, 3, 0.3333), (2, 5, 0.3333), (1, 40, 0.125), (0.5, 2, 0.25)],
)
def test_learners_share_the_gpus(gpus, learners, share):
    assert Capacity(cpus=0, gpus=gpus).gpu_share(learners) == share
