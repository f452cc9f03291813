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


def test_the_paper_preset_is_appendix_b():
    reader, baseline = (each.settings for each in request(preset="paper", method="reader transformer").recipes)
    assert (reader.model.codebooks, reader.model.codes, reader.model.width, reader.model.feedforward) == (
        2,
        32,
        128,
        256,
    )
    assert (baseline.model.width, baseline.model.feedforward, baseline.model.reward) == (256, 1024, "txt2pi")
    assert (reader.search.simulations, baseline.search.simulations, baseline.train) == (400, 100, reader.train)
    assert reader.train.updates * reader.train.batch == pytest.approx(114 * reader.frames, rel=1e-5)


@pytest.mark.parametrize(("name", "runs"), [("tables", 240), ("codebooks", 20), ("rewards", 80), ("data-mix", 120)])
def test_the_papers_tables_are_saved_and_scale_down(name, runs):
    config = Path(__file__).parents[2] / "tuning" / f"reader-{name}.yaml"
    assert len(enrol(request(config), Results("reader", ""))) == runs
    assert {each.settings.frames for each in request(config, preset="fast", frames=5000).recipes} == {5000}


def test_each_case_replaces_the_shared_settings_and_flags_replace_both(tmp_path):
    cases = "[{}, {Frames: 7}, {frames: 9, train: {batch: [1, 2]}, size: 8}]"
    (config := tmp_path / "c.yaml").write_text(f"frames: 5\ncases: {cases}")
    asked = request(config, size=7)
    found = [(each.settings.frames, each.settings.train.batch, each.settings.size) for each in asked.recipes]
    assert (found, asked.axes) == ([(5, 96, 7), (7, 96, 7), (9, 1, 7), (9, 2, 7)], ["frames", "train.batch"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cases: []", "cases is an empty list"),
        ("cases: [5]", "a case must be a mapping"),
        ("cases: [{out: x}]", "out is of the whole study"),
        ("cases: [{frame: 5}]", "did you mean 'frames'"),
        ("model.dynamics: vq-vae", "did you mean 'vqvae'"),
        ("model.dynamics: no_such:Thing", "cannot import the module of 'no_such:Thing'"),
        ("model.reward: json:loads", "no subclass of rayworld.reader.parts.Rewards named 'loads'"),
        ("search.planner: rayworld.search.model:Planner", "must define action_values"),
        ("model.codebooks: 3", "model.width must be a multiple of model.codebooks"),
        ("{method: txt2pi, train.batch: 100}", "multiple of train.unroll"),
    ],
)
def test_a_bad_case_or_part_is_named(tmp_path, text, cause):
    (config := tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        request(config)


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
