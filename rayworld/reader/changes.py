"""What a step does to one object: (dx, dy, next place). One that is held or gone has no dx or dy of its own."""

import math

import torch
from torch import Tensor

from rayworld.data.scene import MAX_SIZE, ON_FLOOR, PLACE, PLACES

FIELD_SIZES = (2 * MAX_SIZE, 2 * MAX_SIZE, PLACES)
SHIFT = (MAX_SIZE, MAX_SIZE, 0)
CHANGES = math.prod(FIELD_SIZES)


def changes_between(before: Tensor, after: Tensor) -> Tensor:  # [..., 3], [..., 3] -> [...]
    """Each change as a number below CHANGES."""
    moved = (after[..., :PLACE] - before[..., :PLACE]).long() * (after[..., PLACE:] == ON_FLOOR) + MAX_SIZE
    return (moved[..., 0] * FIELD_SIZES[1] + moved[..., 1]) * PLACES + after[..., PLACE]


def fields_of(changes: Tensor) -> Tensor:  # [U] -> [U, 3]; each is shifted to start at 0
    return torch.stack(torch.unravel_index(changes, FIELD_SIZES), 1)
