"""`rayworld explore` on a private Ray."""

import pytest

from rayworld import launch
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.data.tensors import read_tensors
from rayworld.envs.pixels.opening import version_of
from rayworld.pipelines.explore.pipeline import Explore
from rayworld.pipelines.request import read_request
from rayworld.pipelines.resume import enrol
from tests.browser import shown
from tests.commands import runs_of
from tests.exploring import CORRIDOR, DOOR_KEY, MONTEZUMA, assert_all_replays, bare_game


def test_a_study_explores_exports_and_extends(commands, tmp_path, capsys, monkeypatch):
    flags = ("--export.steps", 600, "--out", out := tmp_path / "out")
    assert "| ALE/MontezumaRevenge-v5 | frontier | 6000 " in commands.explore("--steps", 6_000, *flags).succeed().output
    (first,) = runs_of(out)
    assert (first["status"], first["steps"], first["return_by"]) == ("finished", 6_000, "snapshot")
    assert first["cells"] > 500

    commands.explore("--steps", 6_001, *flags).succeed()
    (second,) = runs_of(out)
    histories = [
        read_tensors(Location.parse(out / run["path"]) / "archive.safetensors").arrays["history"]
        for run in (first, second)
    ]
    assert histories[1].tolist() == [*histories[0].tolist(), [6_001, second["cells"], second["best_score"]]]
    assert_all_replays(out / second["path"], second, bare_game(MONTEZUMA))

    page = shown(out / "report.html")
    assert page.tables[0][0]["the paper"] == "500 after 10M steps" and page.text.count("rayworld explore --steps") == 2
    assert [caption.split()[1] for caption in page.captions] == ["curves,", "best", "of"]

    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    assert launch.main(["explore", "--steps", "6001", *map(str, flags)]) == 0
    assert launch.main(["explore", "--steps", "6001", "--cells.depth", "8", *map(str, flags)]) == 2
    assert launch.main(["reader", "--out", str(out)]) == 2
    said = capsys.readouterr()
    assert "0 of 1 runs to do" in said.out
    assert "cells.depth is 16 there and 8 here" in said.err
    assert "holds a study of the command 'explore'" in said.err


def test_a_study_that_compares_sticky_actions_extends(tmp_path):
    results = Results("explore", "")
    for flags in ({}, {"sticky": ["0", "0.25"]}, {"sticky": ["0", "0.25"], "seed": ["0", "1"]}):
        enrol(read_request(Explore(), {"out": [str(tmp_path)], **flags}), results)
    assert sorted(run["settings"]["return_by"] for run in results.runs) == ["auto", "auto", "policy", "policy"]


def test_an_edited_game_gets_a_run_of_its_own(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    results = Results("explore", "")
    for source in ("import tests.games", "import tests.games", "import tests.games  # edited"):
        (tmp_path / "edited_game.py").write_text(source)
        version_of.cache_clear()
        enrol(read_request(Explore(), {"out": [str(tmp_path)], "env": ["edited_game:Corridor-v0"]}), results)
    assert len({run["path"] for run in results.runs}) == 2


def snapshot_of(out):
    files = list(out.glob("runs/*/archive.safetensors"))
    return files and read_tensors(Location.parse(files[0]))


@pytest.mark.slow
def test_sigkill_of_an_explorer_and_of_the_archive_loses_nothing_from_before_the_snapshot(commands, tmp_path):
    driver = commands.explore("--steps", 80_000, "--export.steps", 500, "--out", out := tmp_path / "out")
    driver.says("cells")
    driver.until(lambda: driver.titled("ray::explore")).kill()
    before = driver.until(lambda: snapshot_of(out))
    driver.until(lambda: driver.titled("ray::Archive")).kill()
    assert before.about["tally"]["steps"] < 80_000
    driver.succeed()

    (run,), after = runs_of(out), snapshot_of(out)
    assert run["steps"] == 80_000
    assert after.arrays["history"][: len(before.arrays["history"])].tolist() == before.arrays["history"].tolist()
    kept = slice(len(before.arrays["cells.key"]))
    assert after.arrays["cells.key"][kept].tolist() == before.arrays["cells.key"].tolist()
    assert (after.arrays["cells.score"][kept] >= before.arrays["cells.score"]).all()
    assert_all_replays(out / run["path"], run, bare_game(MONTEZUMA))


@pytest.mark.slow
def test_a_policy_reaches_the_goal_behind_the_door_though_its_learner_is_killed(commands, tmp_path):
    flags = ("--env", DOOR_KEY, "--return-by", "policy", "--steps", 25_000, "--export.steps", 300)
    driver = commands.explore(*flags, "--out", out := tmp_path / "out")
    driver.until(lambda: list(out.glob("runs/*/policy.safetensors")))
    driver.until(lambda: driver.titled("ray::Learner")).kill()
    driver.succeed()
    (run,) = runs_of(out)
    assert run["best_score"] > 0.5
    assert run["return_rate"] > 0.15
    assert_all_replays(out / run["path"], run, bare_game(DOOR_KEY))


@pytest.mark.slow
def test_a_game_that_proves_not_to_be_deterministic_fails_alone_and_says_what_to_do(commands, tmp_path):
    slippery, out = "tests.games:SlipperyLater-v0", tmp_path / "out"
    driver = commands.explore("--env", CORRIDOR, slippery, "--steps", 20_000, "--out", out)
    assert driver.wait() == 1
    assert [(run["status"], run.get("best_score")) for run in runs_of(out)] == [("finished", 2.5), ("failed", None)]
    assert "not deterministic" in driver.output
    assert "Traceback" not in driver.output
    advice = runs_of(out)[1]["error"].rpartition(": ")[2].split()
    commands.explore("--env", slippery, "--steps", 3_000, *advice, "--out", tmp_path / "advised").succeed()
    assert runs_of(tmp_path / "advised")[0]["cells"] > 10
