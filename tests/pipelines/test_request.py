import dataclasses
import json
import shutil
from pathlib import Path

import pytest

from rayworld import InputError
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.request import read_request
from rayworld.pipelines.resume import enrol

READER = Reader()
WORDING = {"beats": ["{element} fears {modifiers}!"], "team": ["{team} has {monsters}."], "goal": ["end {team}"]}


def request(config=None, **flags):
    flags = {name.replace("__", "."): str(value).split() for name, value in flags.items()}
    return read_request(READER, flags, config and str(config))


def test_flags_override_the_config_which_overrides_the_preset(tmp_path):
    (config := tmp_path / "c.yaml").write_text("preset: tiny\nframes: 1e3\ntrain:\n  batch: 5\neval-episodes: 7\n")
    (recipe,) = request(config, eval_episodes=9).recipes
    settings = recipe.settings
    assert (settings.train.updates, settings.frames, settings.train.batch, settings.eval_episodes) == (300, 1000, 5, 9)


def test_the_saved_grid_is_the_papers():
    saved = request(Path(__file__).parents[2] / "tuning" / "reader.yaml")
    assert saved == request(variant="all", seed="0 1 2 3 4")
    assert len({(recipe.settings.variant, recipe.settings.seed) for recipe in saved.recipes}) == 40


def test_any_setting_can_be_an_axis(tmp_path):
    (config := tmp_path / "c.yaml").write_text("model.codes: [8, 16, 8]\nsearch: {planner: [uct, bellman]}\n")
    asked = request(config)
    assert asked.axes == ["model.codes", "search.planner"]
    assert len({record["path"] for record in enrol(asked, Results("reader", ""))}) == 4


def test_a_wording_is_found_beside_its_config_and_known_by_content(tmp_path):
    for name in ("a.json", "b.json"):
        (tmp_path / name).write_text(json.dumps(WORDING))
    (config := tmp_path / "c.yaml").write_text("wording: a.json\nvariant: all")
    recipes = request(config).recipes
    assert recipes == request(wording=tmp_path / "b.json", variant="all").recipes
    assert [recipe.game.wording is not None for recipe in recipes] == [False, False, True, True] * 2


def test_the_default_folder_follows_the_settings_but_not_what_extends_a_study(monkeypatch):
    monkeypatch.setenv("RAYWORLD_OUT", "s3://bucket/runs/")
    assert request().out == request(seed="1 2", variant="all", frames=5, method="oracle", preset="fast").out
    assert len({request().out, request(size=7).out, request(size=8).out, request(preset="tiny").out}) == 4
    assert request().out.address.startswith("s3://bucket/runs/reader-")


def test_a_dataset_must_fit_the_run(dataset):
    assert request(data=dataset.folder).recipes[0].settings.frames == 100_000
    with pytest.raises(InputError, match="it has variant 'two-nl-shuffle', not 'one-sl'"):
        request(data=dataset.folder, variant="one-sl")
    with pytest.raises(InputError, match="holds 100,000"):
        request(data=dataset.folder, frames=200_000)


def test_a_dataset_is_known_by_its_description(dataset, tmp_path):
    moved = Location.parse(shutil.copytree(dataset.folder.address, tmp_path / "moved"))
    assert request(data=moved).recipes[0].settings == request(data=dataset.folder).recipes[0].settings
    dataclasses.replace(dataset, folder=moved, about={**dataset.about, "seed": 1}).save()
    assert request(data=moved).recipes[0].settings != request(data=dataset.folder).recipes[0].settings
