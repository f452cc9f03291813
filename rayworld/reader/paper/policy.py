"""The model-free baseline: txt2π with a policy and a value."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from rayworld.data.scene import ABSENT, HELD, ON_FLOOR
from rayworld.data.tensors import TensorFile
from rayworld.data.torch_state import arrays_of, load_arrays
from rayworld.reader.paper.txt2pi import REPRESENTATION, Digest, Txt2Pi
from rayworld.reader.steps import States, settled
from rayworld.reader.text import PADDING

KIND = "txt2pi"


class Policy(nn.Module):
    def __init__(self, vocabulary: Sequence[str], actions: int) -> None:
        super().__init__()
        self.vocabulary = list(vocabulary)
        self.trunk = Txt2Pi(len(vocabulary), frames=1, relative=True)
        self.actor, self.critic = nn.Linear(REPRESENTATION, actions), nn.Linear(REPRESENTATION, 1)

    def features(self, digest: Digest, states: States) -> Tensor:
        return self.trunk(digest, [states]).tanh()

    def observe(self, observation: Mapping[str, Tensor], size: int) -> Tensor:
        """The features of a batch of the Gymnasium environment's observations. A text that repeats is read once."""
        names = torch.cat([observation["names"], observation["inventory"][:, None]], 1)
        places = torch.where(names[..., 0] == PADDING, ABSENT, ON_FLOOR)
        places[:, -1] *= HELD
        poses = settled(nn.functional.pad(observation["positions"], (0, 0, 0, 1)), places)
        manual, goal, names = (
            each.long() + (each != PADDING) for each in (observation["manual"], observation["goal"], names)
        )
        texts, copies = torch.cat([manual, goal], 1).unique(dim=0, return_inverse=True)
        digest = self.trunk.read(texts[:, : manual.shape[1]], texts[:, manual.shape[1] :], names)
        digest = digest._replace(**{name: getattr(digest, name)[copies] for name in ("manual", "silence", "on_goal")})
        rows = torch.arange(len(poses), device=poses.device)
        return self.features(digest, States(rows, poses, torch.full_like(rows, size)))

    def export(self) -> TensorFile:
        about = {"agent": KIND, "vocabulary": self.vocabulary, "actions": self.actor.out_features}
        return TensorFile(arrays_of(self), about)

    @classmethod
    def restore(cls, stored: TensorFile) -> Self:
        with torch.random.fork_rng([]):
            policy = cls(stored.about["vocabulary"], stored.about["actions"])
        load_arrays(policy, stored.arrays)
        return policy
