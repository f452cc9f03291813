import io
import json
import shutil

import PIL.Image
import pytest
import torch

from rayworld.base.cores import usable_cores
from rayworld.base.errors import DamagedFileError
from rayworld.data.dataset import Dataset
from rayworld.data.pictures import read_picture
from rayworld.data.storage import Location
from rayworld.pipelines.reader import exhibits
from rayworld.pipelines.reader.exhibits import FILM, PLANS
from tests.browser import shown
from tests.commands import runs_of
from tests.support import MARKUP


def edited(unbroken, folder, edit):
    study = shutil.copytree(unbroken, folder, ignore=shutil.ignore_patterns("data", FILM, PLANS))
    results = json.loads((study / "results.json").read_text())
    results["runs"] = edit(results["runs"][0])
    (study / "results.json").write_text(json.dumps(results))
    return study


def test_a_study_writes_its_report_as_it_ends(unbroken, tmp_path):
    (run,), page = runs_of(unbroken), shown(shutil.copy(unbroken / "report.html", tmp_path / "alone.html"))
    (row,), _, (spent,), _, settings = page.tables
    assert (row["mean"], row["the paper"], row["optimum"]) == (f"{run['win_rate']:.3f}", "0.24", "0.9475")
    assert (spent["frames"], spent["updates"]) == ("220,000", "300")
    assert {each["setting"]: each["value"] for each in settings} == {k: str(v) for k, v in run["settings"].items()}
    assert [caption.split()[:2] for caption in page.captions] == [
        ["Learning", "curves,"],
        ["What", "the"],
        ["The", "first"],
    ]
    assert "rayworld reader --preset tiny --frames 220000" in page.text and f"torch {torch.__version__}" in page.text


@pytest.mark.skipif(usable_cores() < 2, reason="one core draws nothing ahead")
def test_pictures_drawn_ahead_are_those_that_a_report_would_draw(unbroken, tmp_path):
    (run,), bare = runs_of(unbroken), edited(unbroken, tmp_path / "bare", lambda run: [run])
    drawn = exhibits.exhibits(Location.parse(bare / run["path"]), run, with_plans=True).values()
    assert [draw() for draw in drawn] == [(unbroken / run["path"] / name).read_bytes() for name in (PLANS, FILM)]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_picture_that_is_cut_short_is_drawn_again(unbroken, tmp_path, kept):
    (run,), bare = runs_of(unbroken), edited(unbroken, tmp_path / "bare", lambda run: [run])
    folder = Location.parse(bare / run["path"])
    (film,) = exhibits.exhibits(folder, run, with_plans=False).values()
    whole = film()
    (folder / FILM).write(whole[: int(kept * len(whole))])
    with pytest.raises(DamagedFileError, match=FILM):
        read_picture(folder / FILM)
    assert film() == whole


def test_a_game_that_the_search_for_samples_cuts_short_is_not_shown_as_lost(unbroken, tmp_path, monkeypatch):
    (run,), bare = runs_of(unbroken), edited(unbroken, tmp_path / "bare", lambda run: [run])
    folder = Location.parse(bare / run["path"])
    lengths = next(iter(Dataset.open(folder / "evaluation").read(200))).lengths
    assert lengths[1] > 1
    monkeypatch.setattr(exhibits, "_MOVES_SEARCHED", int(lengths[0]) + 1)
    (film,) = exhibits.exhibits(folder, run, with_plans=False).values()
    assert PIL.Image.open(io.BytesIO(film())).n_frames == min(lengths[0] + 1, 30)


def test_seeds_are_pooled_unfinished_runs_listed_and_names_stay_text(unbroken, call, tmp_path):
    def runs(run):
        settings = run["settings"] | {"data": f"${MARKUP}"}
        rates = enumerate((0.1, 0.8, 0.9, 1.0))
        seeds = [run | {"win_rate": rate, "settings": settings | {"seed": seed}} for seed, rate in rates]
        failed = {"path": run["path"], "status": "failed", "error": MARKUP, "seconds": 5, "settings": run["settings"]}
        return [*seeds, failed]

    study = edited(unbroken, tmp_path / "<img src=x onerror=alert(1)>", runs)
    (study / runs_of(study)[0]["path"] / "weights.safetensors").write_bytes(b"damaged")
    call("report", study)
    page = shown(study / "report.html")
    (row,), _, spent, _, _ = page.tables
    assert (row["mean"], row["interquartile mean"][:5]) == ("0.700 (0.050 to 1.350)", "0.850")
    assert spent[-1]["status"] == "failed: " + MARKUP.replace("\x1b", r"\x1b")
    assert study.name in page.text and "4 finished, 1 failed" in page.text and "is damaged" in page.text
    assert not page.tags & {"script", "b"}


def test_several_places_share_a_new_page_even_if_nothing_has_finished(unbroken, call, tmp_path):
    waiting = edited(unbroken, tmp_path / "waiting", lambda run: [run | {"status": "running"}])
    (tmp_path / "report.html").write_text("mine")
    assert "report-2.html" in call("report", waiting, waiting / runs_of(waiting)[0]["path"])
    page = (tmp_path / "report-2.html").read_text()
    assert page.count("1 running") == page.count("<img") == 2
    assert "neither a study nor a run: there is no such folder" in call("report", "absent", status=2)
    assert "ends in .html" in call("report", waiting, "--out", waiting / "results.json", status=2)
