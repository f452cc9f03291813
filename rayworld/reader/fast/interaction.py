"""A network over a set of objects, in which each object sums what every other one means to it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rayworld.data.scene import ABSENT, PLACES
from rayworld.reader.fast.messages import GAPS, OFFSETS, summed_messages
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States
from rayworld.reader.text import Reading

_SILENT = -1e4  # Added before a ReLU, it removes a pair.
_PAIRS_AT_ONCE = 51_200  # Enough to hide torch's cost a call. More is no faster.


def states_at_once(objects: int) -> int:
    return max(_PAIRS_AT_ONCE // objects**2, 1)


def first_classes(head: nn.Linear, hidden: Tensor, classes: int, groups: int) -> Tensor:  # [..., groups, classes]
    """A head has room for classes that later data may bring; only those met so far are computed."""
    outputs = nn.functional.linear(hidden, head.weight[: classes * groups], head.bias[: classes * groups])
    return outputs.unflatten(-1, (classes, groups)).mT


class Context(NamedTuple):
    """All of an `Interaction`'s input that stays fixed through a batch of episodes."""

    pairs: Tensor  # [B, N, N, width]
    objects: Tensor  # [B, N, width]
    geometry: Tensor  # [rows, width]


class Interaction(nn.Module):
    def __init__(self, settings: ModelSettings, width: int) -> None:
        super().__init__()

        def table(*shape: int) -> nn.Parameter:
            return nn.Parameter(0.3 * torch.randn(*shape, width))

        self.dx, self.dy, self.offset = table(OFFSETS, 1), table(1, OFFSETS), table(OFFSETS, OFFSETS)
        self.gaps, self.places = table(4, GAPS), table(PLACES, PLACES)
        self.from_object = nn.Linear(settings.text_width, 3 * width)
        self.from_relation = nn.Linear(2 * settings.relations, width, bias=False)
        self.first, self.second = nn.Linear(width, width), nn.Linear(width, width)

    def geometry_table(self) -> Tensor:
        left, right, up, down = self.gaps
        walls = left[:, None, None, None] + right[:, None, None] + up[:, None] + down
        rows = torch.cat([(self.dx + self.dy + self.offset).flatten(0, 1), walls.flatten(0, 3)])
        is_absent = torch.arange(PLACES, device=rows.device) == ABSENT
        return (rows[:, None, None] + (self.places + _SILENT * is_absent[:, None])).flatten(0, 2)

    def context(self, reading: Reading) -> Context:
        receiver, sender, own = self.from_object(reading.objects).chunk(3, dim=2)
        pairs = receiver[:, :, None] + sender[:, None] + self.from_relation(reading.relations)
        return Context(pairs, own, self.geometry_table())

    def forward(self, context: Context, states: States) -> Tensor:  # [S, N, width]
        messages = summed_messages(context.pairs, context.geometry, states)
        own = context.objects.index_select(0, states.episode)
        # A layer's answer in three dimensions is a view, and writing to a view costs autograd several copies.
        hidden = self.first(messages.flatten(0, 1)).add_(own.flatten(0, 1)).relu_()
        return self.second(hidden).relu_().view_as(own)
