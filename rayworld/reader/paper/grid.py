"""A state as a row of locations: the floor's cells line by line, then the inventory, then one for all that is gone."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.data.scene import ABSENT, HELD, MAX_SIZE, ON_FLOOR, PLACE
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, settled
from rayworld.reader.text import PADDING, Text

_LONGEST_WAVE = 10_000


def side_of(states: States) -> int:
    """The floor's. The rooms of a batch are of one size."""
    return int(states.sizes[0]) - 2


def locate(states: States) -> Tensor:  # [S, N]
    (x, y, place), side = states.poses.long().unbind(PLACE), side_of(states)
    return torch.where(place == ON_FLOOR, (y - 1) * side + x - 1, side * side + (place == ABSENT))


def poses_at(locations: Tensor, side: int) -> Tensor:  # [S, N] -> [S, N, 3]
    places = torch.where(locations < side * side, ON_FLOOR, torch.where(locations == side * side, HELD, ABSENT))
    return settled(torch.stack([locations % side, locations // side], 2) + 1, places)


def placement(states: States) -> Tensor:  # [S, N, L]; one-hot
    return F.one_hot(locate(states), side_of(states) ** 2 + 2).float()


def contents(objects: Tensor, states: States) -> Tensor:  # [S, N, W] -> [S, L, W]
    """The sum of what is at each location. A scene does not show what is gone, so the last is empty."""
    return (placement(states) * states.present[..., None]).mT @ objects


class Locations(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.x, self.y = (nn.Parameter(torch.randn(MAX_SIZE, width) / 2**0.5) for _ in "xy")
        self.elsewhere = nn.Parameter(torch.randn(2, width))

    def forward(self, states: States) -> Tensor:  # [L, W]
        side = side_of(states)
        return torch.cat([(self.y[:side, None] + self.x[:side]).flatten(0, 1), self.elsewhere])


class Passage(NamedTuple):
    tokens: Tensor  # [B, T, W]
    padding: Tensor  # [B, T]


class Tokens(nn.Module):
    """A Transformer's input. The last location, being empty, serves as a summary."""

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__()
        self.words = nn.Embedding(settings.vocabulary + 2, settings.width, padding_idx=PADDING)
        self.locations, self.actions = Locations(settings.width), nn.Embedding(actions, settings.width)

    def names(self, text: Text) -> Tensor:  # [B, N, W]
        return self.words(text.phrases[:, 1:]).sum(2)

    def passage(self, text: Text) -> Passage:
        """The goal at negative positions, and the manual at the others, in sines and cosines."""
        goal, width = text.phrases[:, 0], self.words.embedding_dim
        words = torch.cat([goal, text.manual], 1)
        ahead = torch.arange(words.shape[1], device=words.device)
        positions = torch.where(ahead < goal.shape[1], -1 - ahead, ahead - goal.shape[1])
        angles = positions[:, None] / _LONGEST_WAVE ** (torch.arange(0, width, 2, device=words.device) / width)
        return Passage(self.words(words) + torch.cat([angles.sin(), angles.cos()], 1), words == PADDING)

    def forward(self, names: Tensor, states: States, actions: Tensor) -> Tensor:  # [S, L, W]
        return contents(names[states.episode], states) + self.locations(states) + self.actions(actions)[:, None]


def with_passage(grid: Tensor, passage: Passage, states: States) -> Passage:
    """Each state's tokens, followed by its episode's text."""
    tokens, padding = (part[states.episode] for part in passage)
    return Passage(torch.cat([grid, tokens], 1), F.pad(padding, (grid.shape[1], 0)))
