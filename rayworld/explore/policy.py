"""The goal-conditioned policy that returns to cells, and its losses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rayworld.explore.tree import Rows

SIDE = 32
SAMPLE = np.dtype(
    [
        ("views", np.uint8, (3, SIDE, SIDE)),  # The frame before, this one, and the goal's.
        ("marks", np.int64, (2,)),  # Where it is, and its goal.
        ("last_action", np.int64),
        ("action", np.int64),
        ("log_chance", np.float32),
        ("advantage", np.float32),
        ("target", np.float32),  # For the value.
    ]
)
PLACE = np.dtype([("mark", np.int64), ("view", np.uint8, (SIDE, SIDE))])
"""What a mark looks like. A goal that can be seen is reached without having been practised."""
Batch = dict[str, Tensor]
_MARK_CODES, _CODE_WIDTH = 8_192, 64
_LEAST_DEVIATION, _LARGEST_INPUT, _FORGETTING = 8.0, 5.0, 0.02
_CLIP, _LEAST_SURPLUS = 0.2, 1.0


def as_batch(samples: Rows, device: str = "cpu") -> Batch:
    return {name: torch.from_numpy(samples[name].copy()).to(device) for name in SAMPLE.names or ()}


class ReturnPolicy(nn.Module):
    """Pixels are standardised one by one, which removes the background and leaves what moves."""

    mean: Tensor
    variance: Tensor
    rounds: Tensor

    def __init__(self, actions: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(SIDE, SIDE))
        self.register_buffer("variance", torch.zeros(SIDE, SIDE))
        self.register_buffer("rounds", torch.zeros(()))
        self.sight = nn.Sequential(nn.Linear(3 * SIDE * SIDE, width), nn.LayerNorm(width))
        self.codes, self.last_action = nn.Embedding(_MARK_CODES, _CODE_WIDTH), nn.Embedding(actions, _CODE_WIDTH)
        self.purpose = nn.Linear(3 * _CODE_WIDTH, width)
        self.body = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.logits = nn.Linear(width, actions)
        # Imitation keeps changing the features. Normalised, they cannot carry the values away with them.
        self.value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))
        nn.init.zeros_(self.logits.weight)

    def adapt(self, views: Tensor) -> None:
        self.rounds += 1
        rate, pixels = (1 / self.rounds).clamp(min=_FORGETTING), views[:, 1].float()
        self.mean.lerp_(pixels.mean(0), rate)
        self.variance.lerp_((pixels - self.mean).square().mean(0), rate)

    def forward(self, views: Tensor, marks: Tensor, last_action: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' logits `[B, actions]`, and the values `[B]`."""
        before, now, goal = views.float().unbind(1)
        pixels = torch.stack([now - before, now - self.mean, goal - now], 1) / (self.variance.sqrt() + _LEAST_DEVIATION)
        purpose = torch.cat([self.codes(marks % _MARK_CODES).flatten(1), self.last_action(last_action)], 1)
        hidden = self.sight(pixels.clamp(-_LARGEST_INPUT, _LARGEST_INPUT).flatten(1)) + self.purpose(purpose)
        features = self.body(hidden)
        return self.logits(features), self.value(features)[:, 0]


class PPOLoss(NamedTuple):
    policy: Tensor
    value: Tensor
    entropy: Tensor


def ppo_loss(logits: Tensor, values: Tensor, batch: Batch) -> PPOLoss:
    """The clipped objective of Schulman et al. (2017)."""
    choice = torch.distributions.Categorical(logits=logits, validate_args=False)
    ratio, advantage = (choice.log_prob(batch["action"]) - batch["log_chance"]).exp(), batch["advantage"]
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage)
    return PPOLoss(-gain.mean(), 0.5 * (values - batch["target"]).square().mean(), choice.entropy().mean())


def imitation_loss(logits: Tensor, values: Tensor, batch: Batch) -> Tensor:
    """Self-imitation (Oh et al., 2018): repeat a past step, the more so if it led to more than is now expected.

    Their value term is left out, and the weight has a floor: otherwise the values rise until nothing is imitated.
    """
    surplus = (batch["target"] - values.detach()).clamp(min=_LEAST_SURPLUS)
    return (surplus * nn.functional.cross_entropy(logits, batch["action"], reduction="none")).mean()
