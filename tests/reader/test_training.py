import dataclasses

import numpy as np
import pytest
import torch

from rayworld.base.errors import StorageError
from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors
from rayworld.reader import training
from rayworld.reader.changes import CHANGES, changes_between
from rayworld.reader.fast.representation import Representation
from rayworld.reader.jobs import TrainJob
from rayworld.reader.learner import learning_rate
from rayworld.reader.settings import ModelSettings, TrainSettings
from tests.support import same_arrays


@pytest.fixture
def job_in(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "UPDATES_A_SPELL", 7)
    monkeypatch.setattr("rayworld.base.pacing.Pace.is_due", True)

    def job(name, updates=20, **changes):
        folder = Location.parse(tmp_path / name)
        usual = TrainJob(
            folder=folder,
            weights=folder / "weights",
            about={},
            lineage="test",
            data=dataset.folder,
            frames=2000,
            until=updates,
            model=ModelSettings(),
            train=TrainSettings(updates=updates, batch=8),
            seed=0,
            gpu=False,
        )
        return dataclasses.replace(usual, **changes)

    return job


def finish(job):
    """The update that the first spell reaches, and the final weights."""
    session = job.start()
    first = updates = session.advance()[0]
    while updates < job.until:
        updates = session.advance()[0]
    return first, read_tensors(job.weights).arrays


def test_a_resumed_run_has_the_weights_of_an_unbroken_one(job_in):
    job_in("broken").start().advance()
    first, weights = finish(job_in("broken"))
    assert first == 14
    assert same_arrays(weights, finish(job_in("unbroken"))[1])
    assert not same_arrays(weights, finish(job_in("other", seed=1))[1])


def test_a_spare_core_changes_no_bit(job_in):
    assert same_arrays(finish(job_in("helped", spare_core=True))[1], finish(job_in("alone"))[1])


def test_a_larger_budget_continues_from_before_the_decay(job_in):
    finish(smaller := job_in("smaller"))
    first, weights = finish(job_in("raised", updates=40, relatives=(smaller.folder,)))
    assert first == 10 + 7
    assert same_arrays(weights, finish(job_in("fresh", updates=40))[1])


def test_a_smaller_budget_takes_no_checkpoint_that_skipped_its_decay(job_in):
    finish(larger := job_in("larger", updates=40))
    first, weights = finish(job_in("lowered", relatives=(larger.folder,)))
    assert first == 7
    assert same_arrays(weights, finish(job_in("fresh"))[1])


def test_a_checkpoint_that_cannot_be_read_is_not_overwritten(job_in):
    job = job_in("run")
    (job.folder / training.LATEST / "inside").write(b"")
    with pytest.raises(StorageError, match="cannot read"):
        job.start()


def test_a_damaged_or_foreign_checkpoint_is_not_used(job_in):
    _, weights = finish(job := job_in("run"))
    (job.folder / training.LATEST).write(b"damaged")
    first, again = finish(job)
    assert (first, same_arrays(weights, again)) == (10 + 7, True)
    assert finish(job_in("run", lineage="other"))[0] == 7


def test_the_rate_warms_up_holds_and_decays():
    settings = TrainSettings(updates=1000, learning_rate=0.1)
    rates = [learning_rate(settings, update) for update in (0, 49, 500, 750, 999)]
    assert rates == pytest.approx([0.002, 0.1, 0.1, 0.05, 0.0002])
    assert learning_rate(dataclasses.replace(settings, decay=0), 999) == 0.1


def test_codes_decode_to_their_changes_and_grow_with_the_data():
    torch.manual_seed(0)
    moves = np.array([(dx, dy, 1) for dx in range(-2, 3) for dy in range(-2, 3)], np.int8)
    changes = changes_between(torch.tensor([5, 5, 1]), torch.tensor(moves + np.int8([5, 5, 0])))
    model = Representation(codes=16)

    def exact(count):
        model.study(np.bincount(changes[:count], minlength=CHANGES))
        return (model.changes[model.code_of[changes[:count]].long()].numpy() == moves[:count]).all(1).sum()

    assert [exact(5), exact(12)] == [5, 12]
    assert 14 <= exact(25) <= model.used == 16
