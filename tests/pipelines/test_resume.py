import re
import shutil

import pytest

from rayworld import InputError
from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.pipelines.reader import run
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.pipelines.request import read_request
from rayworld.pipelines.resume import enrol, open_results, supersede


class Study:
    """Keeps a study's books as the command does, with empty files in place of the work."""

    def __init__(self, out):
        self.out, self.results = out, Results("reader", "")

    def ask(self, *, finish=True, **flags):
        """Returns how many runs there were to do."""
        flags = {name: str(value).split() for name, value in {"out": self.out, **flags}.items() if value is not None}
        records = enrol(request := read_request(Reader(), flags), self.results)
        left = [record for record in records if record["status"] != "finished"]
        for record in left if finish else ():
            record["status"] = "finished"
            for name in ("weights.safetensors", "evaluation/_dataset.json"):
                (request.out / record["path"] / name).write(b"")
        supersede(request.pipeline, self.results, records)
        return len(left)

    def listed(self, kind="runs"):
        return [(each["seed"], each["settings"]["frames"], each["status"]) for each in getattr(self.results, kind)]


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path)
    study.ask(seed="0 1", frames=100)
    return study


def test_seeds_variants_methods_and_splits_extend_a_study(study):
    assert study.ask(seed="1 2", variant="two-nl-shuffle one-sl", method="reader oracle", frames=100) == 7
    assert study.ask(eval_split="val", frames=100) == 1
    assert len({record["path"] for record in study.results.runs}) == 10


def test_a_larger_budget_takes_a_runs_place_once_it_has_finished(study):
    study.ask(frames=200, finish=False)
    assert study.listed() == [(0, 100, "finished"), (1, 100, "finished"), (0, 200, "pending")]
    study.ask(frames=200)
    assert study.listed() == [(1, 100, "finished"), (0, 200, "finished")]
    assert study.listed("superseded") == [(0, 100, "finished")]
    assert study.ask(frames=100) == 0


def test_a_mistyped_budget_costs_nothing(study):
    before = study.listed()
    study.ask(seed="0 1", frames=10**8, finish=False)
    assert study.ask(seed="0 1", frames=100) == 0
    assert study.listed() == before


def test_a_budget_that_is_an_axis_adds_runs_and_replaces_none(study):
    assert (study.ask(frames="100 50"), study.ask(frames=200)) == (1, 1)
    assert [frames for _, frames, _ in study.listed()] == [100, 100, 50, 200]


def test_a_grid_of_presets_resumes_and_extends(tmp_path):
    study = Study(tmp_path)
    assert [study.ask(preset="tiny fast", seed=seed) for seed in (0, 0, 1)] == [2, 0, 2]


def test_a_run_whose_folder_is_deleted_is_done_again(study):
    shutil.rmtree(study.out / study.results.runs[1]["path"])
    assert study.ask(seed="0 1", frames=100) == 1
    assert len(study.results.runs) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"frames": 50}, "frames is 100 there and 50 here"),
        ({"frames": 100, "seed": 5, "size": 7}, "size is 6 there and 7 here"),
        ({"frames": 100, "preset": "tiny"}, "preset is 'fast' there and 'tiny' here"),
    ],
)
def test_conflicting_settings_are_refused(study, flags, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        study.ask(**flags)


def test_the_default_folder_takes_a_smaller_budget_too(tmp_path, monkeypatch):
    monkeypatch.setenv("RAYWORLD_OUT", str(tmp_path))
    study = Study(None)
    assert (study.ask(frames=200), study.ask(frames=100), len(study.listed())) == (1, 1, 2)


def test_results_and_files_from_other_code_are_never_used(study, tmp_path, monkeypatch):
    Results("reader", "0123456789ab").write(out := Location.parse(tmp_path))
    with pytest.raises(InputError, match=r"other rayworld code \(0123456789ab"):
        open_results(Reader(), out)

    settings, game, data = read_request(Reader(), {}).recipes[0]
    one = run.ReaderRun(settings=settings, game=game, data=data, out=out, path="", relatives=())
    before = {one.dataset, one.lineage, one.weights_tag, one.player_tag}
    monkeypatch.setattr(run, "code_fingerprint", lambda: "other")
    assert before.isdisjoint({one.dataset, one.lineage, one.weights_tag, one.player_tag})
