"""The update, and as much of the GPU path as a CPU can check."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from rayworld.data.storage import Location
from rayworld.data.tensors import read_tensors, write_tensors
from rayworld.dreamer.learner import METRICS
from tests.dreaming import as_tensors, learner_for, random_batch
from tests.support import same_arrays

VISIONS = [{"method": "guided"}, {"model__vision": "conv", "model__width": 2}]


def test_the_slow_critic_is_copied_after_the_first_update_and_then_at_intervals():
    learner, copies = learner_for(train__slow_critic=3), []
    for _ in range(5):
        learner.update(random_batch())
        copies.append(torch.equal(learner.networks.critic[0].weight, learner.networks.slow_critic[0].weight))
    assert copies == [True, False, False, True, False]


@pytest.mark.parametrize("settings", VISIONS)
def test_a_restored_learner_makes_the_same_next_update(settings, tmp_path):
    first, second, file = learner_for(**settings), learner_for(**settings), Location.parse(tmp_path / "checkpoint")
    first.update(random_batch())
    write_tensors(file, first.checkpoint())
    second.restore(read_tensors(file))
    for learner in (first, second):
        torch.manual_seed(1)
        learner.update(random_batch(seed=1))
    assert same_arrays(first.checkpoint().arrays, second.checkpoint().arrays)


@pytest.mark.parametrize("settings", VISIONS)
def test_an_update_reads_no_value_and_has_no_shape_that_depends_on_one(settings):
    """Fake tensors have no values, and raise when anything asks for one."""
    learner, batch = learner_for(**settings), as_tensors(random_batch(size=20))
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        assert learner.step(*map(mode.from_tensor, batch), imagines=True).shape == (len(METRICS),)
        with pytest.raises(RuntimeError):
            mode.from_tensor(batch.reward).sum().item()


@pytest.mark.parametrize("settings", VISIONS)
def test_bfloat16_gives_nearly_the_losses_of_float32(settings):
    exact, mixed = learner_for(**settings), learner_for(**settings)
    mixed._is_mixed = True
    results = []
    for learner in (exact, mixed):
        torch.manual_seed(0)
        results.append(learner.update(random_batch(size=16)))
    assert not torch.equal(*results) and results[1].isfinite().all()
    assert results[1][:4].tolist() == pytest.approx(results[0][:4].tolist(), rel=0.05)


def test_the_recurrent_steps_compile_without_a_break():
    plain, compiled, results = learner_for(), learner_for(), []
    compiled.networks.rssm.compile_steps(backend="eager")
    for learner in (plain, compiled):
        torch.manual_seed(0)
        results.append(learner.update(random_batch()))
    torch.testing.assert_close(*results)
