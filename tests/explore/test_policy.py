import math

import numpy as np
import pytest
import torch

from rayworld.explore.policy import imitation_loss, ppo_loss
from rayworld.explore.routes import Route, advantages, stays
from tests.exploring import CORRIDOR, explore_here, job_for


def test_a_route_drops_loops_and_rewards_any_later_mark():
    marks = [1, 2, 1, 1, 3, 4, 4, 5, 6]
    assert stays(marks) == [range(2, 4), range(4, 5), range(5, 7), range(7, 8), range(8, 9)]
    route = Route(marks)
    steps = [(route.advance(*step), route.overdue) for step in [(1, 0), (2, 0), (9, -50), (4, 0), (3, 0), (6, 100)]]
    assert steps == [(0, 0), (0, 0), (-2, 1), (1, 0), (0, 0), (5, 0)]
    assert route.has_arrived


def test_advantages_match_values_worked_out_by_hand():
    rewards, values = np.float32([1, 0, 3]), np.float32([2, 1, 4])
    assert advantages(rewards, values, 0.5, 0.5).tolist() == [-0.5 + 0.25 * (1 - 0.25), 1 - 0.25, -1]


def test_losses_match_values_worked_out_by_hand():
    logits, values = torch.zeros(2, 2, requires_grad=True), torch.tensor([1.0, 1.0])
    batch = {
        "action": torch.tensor([0, 1]),
        "log_chance": torch.tensor([0.25, 0.25]).log(),
        "advantage": torch.tensor([1.0, -1.0]),
        "target": torch.tensor([3.0, 0.0]),
    }
    ppo, imitation = ppo_loss(logits, values, batch), imitation_loss(logits, values, batch)
    assert [term.item() for term in ppo] == pytest.approx([-(1.2 - 2) / 2, 1.25, math.log(2)])
    assert imitation.item() == pytest.approx((2 + 1) / 2 * math.log(2))
    assert torch.autograd.grad(ppo.policy, logits)[0][0].tolist() == [0, 0]  # Clipped.


def test_the_policy_learns_to_return_where_an_untrained_one_cannot(tmp_path):
    settings = {"env": CORRIDOR, "steps": 8_000, "return_by": "policy", "policy__batch": 128, "policy__width": 64}
    trained = explore_here(job_for(tmp_path / "a", **settings)).status()
    untrained = explore_here(job_for(tmp_path / "b", **settings | {"policy__batch": 100_000})).status()
    assert trained.best_score == 2.5
    assert trained.return_rate > 0.7 > 0.4 > untrained.return_rate
