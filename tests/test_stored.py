"""Studies that released versions wrote still open, whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import rayworld
from rayworld import launch
from rayworld.data import recordings
from rayworld.data.dataset import MANIFEST, Dataset, read_table
from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors
from rayworld.dreamer.guide import Guide
from rayworld.envs.rtfm.spec import GameSpec
from rayworld.explore.archive import Archive
from rayworld.explore.jobs import PolicyJob
from rayworld.explore.settings import SelectSettings
from rayworld.reader.learner import Learner
from rayworld.reader.model import WorldModel
from rayworld.reader.settings import TrainSettings
from rayworld.rollout import worker
from rayworld.rollout.jobs import OptimumJob
from tests.commands import runs_of
from tests.exploring import CORRIDOR, job_for
from tests.support import scene


@pytest.fixture(params=sorted(Path(__file__).with_name("stored").glob("version-*")), ids=lambda path: path.name)
def stored(request):
    return request.param


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return Location.parse(path)


def answers_of(stored):
    dreamer, frames = (
        rayworld.load(stored / "wodid", seed=0),
        np.random.default_rng(0).integers(256, size=(12, 56, 56, 3)),
    )
    return {
        "chances": [each.probability for each in rayworld.load(stored / "reader").predict(scene(), 0)[:3]],
        "actions": [dreamer.act(frame) for frame in frames.astype(np.uint8)],
    }


def test_the_agents_answer_as_they_did(stored):
    then, now = json.loads((stored / "answers.json").read_text()), answers_of(stored)
    assert (now["chances"], now["actions"]) == (pytest.approx(then["chances"], rel=1e-3), then["actions"])


def test_the_datasets_hold_what_their_runs_recorded(stored):
    (reader,), (explore,) = runs_of(stored / "reader"), runs_of(stored / "explore")
    data, played = (Dataset.open(only(stored, f"reader/{each}/{MANIFEST}").parent) for each in ("data/*", "runs/*/*"))
    assert sum(each.frames for each in data.read(data.frames)) == reader["frames"]
    assert sum(each.won.sum() for each in played.read(played.frames)) == reader["wins"]
    exported = list(recordings.read_recordings(Dataset.open(only(stored, "explore/runs/*/dataset"))))
    assert sum(len(each.actions) - 1 for each in exported) == explore["export"]["steps"]
    assert exported[0].actions[1:].tolist() == explore["best_actions"][: explore["export"]["steps"]]


def test_checkpoints_and_archives_can_be_taken_up(stored):
    checkpoint = read_tensors(only(stored, "reader/runs/*/checkpoint.safetensors"))
    model = WorldModel.restore(read_tensors(only(stored, "reader/runs/*/weights.safetensors")))
    (learner := Learner(model.settings, TrainSettings(), actions=5, seed=1, device="cpu")).restore(checkpoint)
    assert learner.updates == runs_of(stored / "reader")[0]["updates"]
    torch.testing.assert_close(learner.model.state_dict(), model.state_dict())

    archive = Archive.restore(read_tensors(only(stored, "explore/runs/*/archive.safetensors")), SelectSettings())
    assert archive.best.score == runs_of(stored / "explore")[0]["best_score"]

    run = only(stored, "wodid/runs/*")
    for name, steps, episodes in read_tensors(run / "checkpoint.safetensors").about["replay"]:
        assert len(read_table(run / "replay" / name, {"image": [8, 8, 3]}, recordings.SCHEMA)) == steps + episodes
    assert len(Guide.read(run / "guide.safetensors")[0]) > 0


def test_an_optimum_and_a_returning_policy_can_be_taken_up(stored, tmp_path):
    folder = shutil.copytree(stored / "others", tmp_path / "others")
    kept = worker.run(OptimumJob(game=GameSpec(), file=only(folder, "optimum-*")))
    assert kept == {"optimum": pytest.approx(1, abs=0.001), "optimum_exact": False}
    job = job_for(folder, env=CORRIDOR, return_by="policy", policy__width=8)
    assert PolicyJob(exploration=job, actions=3).start().finish() == {"policy_rounds": 7}


def test_the_studies_make_a_report(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "interrupt_on_signals", lambda: None)
    studies = [stored / name for name in ("reader", "explore", "wodid")]
    assert launch.main(["report", *map(str, studies), "--out", str(tmp_path / "all.html")]) == 0
    page = (tmp_path / "all.html").read_text()
    assert all(runs_of(study)[0]["path"].removeprefix("runs/") in page for study in studies)
    assert "What the agent expected" in page and "damaged" not in page
