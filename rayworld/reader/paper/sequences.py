"""Listing the likely outputs of an autoregressive model, so that a planner need never ask it twice."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from rayworld.base.arrays import starts_of
from rayworld.reader.parts import MAX_OUTCOMES, NEGLIGIBLE, Successors


class Beam(NamedTuple):
    """R sequences, in the order of their rows."""

    rows: Tensor  # [R]; the question that each answers
    parents: Tensor  # [R]; the sequence of the previous beam that it continues
    tokens: Tensor  # [R, T]
    chance: Tensor  # [R]

    def leading_to(self, poses: Tensor) -> Successors:  # [R, N, 3]
        totals = self.rows.bincount(self.chance).float()
        return Successors(
            starts_of(self.rows.bincount().numpy()), poses.numpy(), (self.chance / totals[self.rows]).numpy()
        )


def likely_sequences(rows: int, length: int, next_logits: Callable[[Beam], Tensor]) -> Beam:
    """For each row, all that are not negligible, or else the likeliest `MAX_OUTCOMES`."""
    each = torch.arange(rows)
    beam = Beam(each, each, torch.empty(rows, 0, dtype=torch.int64), torch.ones(rows))
    for _ in range(length):
        joint = beam.chance[:, None] * next_logits(beam).softmax(1)
        joint /= torch.zeros(rows).scatter_reduce(0, beam.rows, joint.amax(1), "amax")[beam.rows, None]
        parents, tokens = (joint >= NEGLIGIBLE).nonzero(as_tuple=True)
        owners, chance = beam.rows[parents], joint[parents, tokens]
        ranks = torch.arange(len(owners)) - torch.searchsorted(owners, owners)
        kept = (2 * owners - chance.double()).argsort(stable=True)[ranks < MAX_OUTCOMES].sort().values
        parents = parents[kept]
        beam = Beam(owners[kept], parents, torch.cat([beam.tokens[parents], tokens[kept, None]], 1), chance[kept])
    return beam
