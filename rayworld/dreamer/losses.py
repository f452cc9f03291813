"""DreamerV2's losses and returns (Hafner et al., 2021), as functions of tensors. Time is the first axis."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss


def image_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """Half the squared error, summed over each frame's pixels and averaged over the frames `[N, ...]`."""
    return mse_loss(predicted.float(), targets, reduction="sum") / (2 * len(targets))


def reward_loss(predicted: Tensor, rewards: Tensor) -> Tensor:
    return mse_loss(predicted, rewards.tanh()) / 2


def discount_loss(logits: Tensor, is_terminal: Tensor, discount: float) -> Tensor:
    """The target is soft, so the head's probability already holds the discount."""
    return binary_cross_entropy_with_logits(logits, discount * ~is_terminal)


def balanced_kl(posterior: Tensor, prior: Tensor, balance: float) -> Tensor:
    """KL(posterior ‖ prior) of logits `[..., groups, classes]`, summed over the groups.

    The prior gets `balance` of its gradient, and the posterior 1 − `balance` of its own.
    """
    posterior = torch.lerp(posterior.detach(), posterior, 1 - balance).log_softmax(-1)
    prior = torch.lerp(prior.detach(), prior, balance).log_softmax(-1)
    return (posterior.exp() * (posterior - prior)).sum((-2, -1)).mean()


def lambda_returns(rewards: Tensor, discounts: Tensor, values: Tensor, trace: float) -> Tensor:
    """V(t) = r(t) + d(t) ((1 − λ) v(t + 1) + λ V(t + 1)) for t < H, with V(H) = v(H).

    `rewards` and `discounts` are `[H, N]` and `values` `[H + 1, N]`. V(t) includes the reward for arriving at t.
    """
    returns = [values[-1]]
    for step in reversed(range(len(rewards))):
        returns.append(rewards[step] + discounts[step] * torch.lerp(values[step + 1], returns[-1], trace))
    return torch.stack(returns[:0:-1])


def survival(discounts: Tensor) -> Tensor:
    """w(0) = 1, and w(t) = d(0) … d(t − 1)."""
    return torch.cat([torch.ones_like(discounts[:1]), discounts[:-1]]).cumprod(0)


class ActorLoss(NamedTuple):
    reinforce: Tensor  # scalar
    entropy: Tensor  # scalar, to be raised


def actor_loss(
    logits: Tensor,  # [H - 1, N, actions], at the states 0 to H - 2
    actions: Tensor,  # [H - 1, N], drawn there
    returns: Tensor,  # [H, N]
    values: Tensor,  # [H + 1, N]
    weights: Tensor,  # [H, N]
) -> ActorLoss:
    """The action drawn at t is judged by V(t + 1) − v(t): the reward for arriving at t is none of its doing."""
    log_chances, advantages = logits.log_softmax(-1), (returns[1:] - values[:-2]).detach()
    chosen = log_chances.gather(-1, actions[..., None])[..., 0]
    entropy = -(log_chances.exp() * log_chances).sum(-1)
    return ActorLoss(-(weights[:-1] * chosen * advantages).mean(), (weights[:-1] * entropy).mean())


def critic_loss(predicted: Tensor, returns: Tensor, weights: Tensor) -> Tensor:
    return (weights * (predicted - returns.detach()).square()).mean() / 2


def imitation_loss(logits: Tensor, actions: Tensor, weights: Tensor | float) -> Tensor:
    """The weighted cross-entropy of logits `[..., actions]`, averaged over all rows. An action of -1 counts as 0."""
    chosen = logits.log_softmax(-1).gather(-1, actions[..., None].clamp(min=0))[..., 0]
    return -(weights * (actions >= 0) * chosen).mean()
