"""States and steps as tensors: what every part of a world model is given."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rayworld.data.scene import ABSENT, HELD, PLACE
from rayworld.search.states import Nodes, StateTable


class Result(NamedTuple):
    """One of the distinct things that a step can yield."""

    reward: float
    ends: bool


class States(NamedTuple):
    episode: Tensor  # [S]; the row of the state's text
    poses: Tensor  # [S, N, 3]; int8, with the agent first
    sizes: Tensor  # [S]; the side of the room, wall included

    def take(self, rows: Tensor | slice) -> "States":
        return States(self.episode[rows], self.poses[rows], self.sizes[rows])

    @property
    def present(self) -> Tensor:  # [S, N]
        return self.poses[..., PLACE] != ABSENT

    def with_each_action(self, actions: int) -> tuple["States", Tensor]:
        """Row `state * actions + action`, and its action."""
        rows = torch.arange(len(self.episode) * actions)
        return self.take(rows // actions), rows % actions


class Steps(NamedTuple):
    """Consecutive steps share a frame, so that a model can evaluate it once."""

    frames: States  # [F]
    first: Tensor  # [S]; the frame in which the step starts
    last: Tensor  # [S]
    actions: Tensor  # [S]

    @property
    def before(self) -> States:
        return self.frames.take(self.first)

    @property
    def after(self) -> States:
        return self.frames.take(self.last)

    def split(self, most: int) -> list["Steps"]:
        return [Steps(self.frames, *part) for part in zip(*(each.split(most) for each in self[1:]), strict=True)]

    def to(self, device: torch.device) -> "Steps":
        return Steps(States(*(part.to(device) for part in self.frames)), *(part.to(device) for part in self[1:]))


def settled(positions: Tensor, places: Tensor) -> Tensor:  # [S, N, 2], [S, N] -> [S, N, 3]
    """Poses in which what is held is at the agent's position, and what is absent at (0, 0)."""
    places = places[..., None]
    positions = torch.where(places == HELD, positions[:, :1], positions) * (places != ABSENT)
    return torch.cat([positions, places], 2).to(torch.int8)


class KnownStates(StateTable):
    """The states that a search has met, in a batch of episodes."""

    def __init__(self, objects: int, sizes: Tensor) -> None:
        super().__init__(objects * 3)
        self._objects, self._sizes = objects, sizes

    def at(self, nodes: Nodes) -> States:
        episodes = torch.from_numpy(self.episode_of[nodes]).long()
        poses = torch.from_numpy(self.state_of[nodes]).view(len(nodes), self._objects, 3)
        return States(episodes, poses, self._sizes[episodes])

    def steps(self, nodes: Nodes, actions: NDArray[np.integer], children: Nodes) -> Steps:
        rows, frames = torch.arange(len(nodes)), self.at(np.concatenate([nodes, children]))
        return Steps(frames, rows, len(rows) + rows, torch.tensor(actions, dtype=torch.int64))
