"""Expected values come from written-out arithmetic, from scipy, or from a definition other than the code's."""

import math

import numpy as np
import pytest
import torch
from scipy import special, stats

from rayworld.dreamer import losses


def column(*values):
    return torch.tensor(values, dtype=torch.float32)[:, None]


def test_the_heads_losses_are_negative_log_likelihoods_without_their_constants():
    rng = np.random.default_rng(0)
    predicted, targets = rng.normal(size=(2, 5, 1, 4, 4))
    expected = -(stats.norm.logpdf(targets, predicted) - stats.norm.logpdf(0)).sum((1, 2, 3)).mean()
    assert losses.image_loss(torch.tensor(predicted), torch.tensor(targets).float()) == pytest.approx(expected)
    assert losses.reward_loss(column(0.5, 0), column(100, -0.5)) == pytest.approx((0.25 + math.tanh(0.5) ** 2) / 4)
    chance = special.expit(2)
    expected = -(0.9 * math.log(chance) + 0.1 * math.log(1 - chance) + math.log(1 - chance)) / 2
    assert losses.discount_loss(column(2, 2), torch.tensor([[False], [True]]), 0.9) == pytest.approx(expected)


def test_the_balanced_kl_has_the_true_value_and_splits_its_gradient():
    posterior, prior = torch.randn(2, 5, 3, 4, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    q, p = special.softmax(posterior.numpy(), -1), special.softmax(prior.numpy(), -1)
    loss = losses.balanced_kl(posterior.requires_grad_(), prior.requires_grad_(), 0.8)
    loss.backward()
    each = stats.entropy(q, p, axis=-1)
    assert loss.item() == pytest.approx(each.sum(-1).mean())
    assert prior.grad.numpy() == pytest.approx(0.8 * (p - q) / 5)
    assert posterior.grad.numpy() == pytest.approx(0.2 * q * (np.log(q / p) - each[..., None]) / 5)


def test_lambda_returns_on_literal_values():
    returns = losses.lambda_returns(column(1, 2), column(0.5, 0.8), column(10, 20, 30), 0.75)
    assert returns[:, 0].tolist() == pytest.approx([1 + 0.5 * (0.25 * 20 + 0.75 * 26), 2 + 0.8 * 30])


@pytest.mark.parametrize("trace", [0, 0.95, 1])
def test_lambda_returns_are_the_weighted_mean_of_n_step_returns(trace):
    rng, horizon = np.random.default_rng(0), 15
    rewards, discounts, values = rng.normal(size=horizon), rng.random(horizon), rng.normal(size=horizon + 1)

    def n_step(start, n):
        gains = [*rewards[start : start + n], values[start + n]]
        return sum(np.prod(discounts[start : start + k]) * gain for k, gain in enumerate(gains))

    expected = [
        sum((1 - trace) * trace ** (n - 1) * n_step(start, n) for n in range(1, horizon - start))
        + trace ** (horizon - start - 1) * n_step(start, horizon - start)
        for start in range(horizon)
    ]
    returns = losses.lambda_returns(*(torch.tensor(each)[:, None] for each in (rewards, discounts, values)), trace)
    assert returns[:, 0].tolist() == pytest.approx(expected)


def test_the_actors_and_the_critics_losses_on_literal_values():
    logits, actions = torch.tensor([[[0.25, 0.75]], [[0.5, 0.5]]]).log(), torch.tensor([[1], [0]])
    returns, values, weights = column(9, 4, 7), column(1, 2, 50, 60), losses.survival(column(0.5, 0.4, 0.3))
    assert weights[:, 0].tolist() == pytest.approx([1, 0.5, 0.2])
    loss = losses.actor_loss(logits, actions, returns, values, weights)
    assert loss.reinforce == pytest.approx(-(math.log(0.75) * (4 - 1) + 0.5 * math.log(0.5) * (7 - 2)) / 2)
    assert loss.entropy == pytest.approx((stats.entropy([0.25, 0.75]) + 0.5 * math.log(2)) / 2)
    assert losses.critic_loss(column(8, 6, 7), returns, weights) == pytest.approx((1 + 0.5 * 4) / 6)


def test_imitation_passes_over_rows_without_an_action():
    logits = torch.tensor([[0.25, 0.75], [0.9, 0.1]]).log()
    assert losses.imitation_loss(logits, torch.tensor([1, -1]), 3.0) == pytest.approx(-3 * math.log(0.75) / 2)
