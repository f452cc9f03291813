"""All of a Dreamer's networks, and their stored form."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rayworld.data.tensors import TensorFile
from rayworld.data.torch_state import arrays_of, load_arrays
from rayworld.dreamer.backdrops import DenseVision
from rayworld.dreamer.convolutions import ConvVision
from rayworld.dreamer.layers import mlp
from rayworld.dreamer.rssm import RSSM, State
from rayworld.dreamer.settings import ModelSettings

Arrays = Mapping[str, NDArray[Any]]
_FOR_ACTING = ("vision.encoder", "vision.backdrops", "vision.known", "vision.usual", "rssm", "actor")


class Networks(nn.Module):
    def __init__(self, settings: ModelSettings, *, image: Sequence[int], actions: int) -> None:
        super().__init__()
        self.settings, self.image, self.actions = settings, tuple(image), actions
        features = settings.groups * settings.classes + settings.memory
        hidden = [settings.units] * settings.layers
        vision = ConvVision if settings.vision == "conv" else DenseVision
        self.vision: ConvVision | DenseVision = vision(self.image, width=settings.width, features=features)
        self.rssm = RSSM(settings, actions=actions, embedding=self.vision.embedding)
        self.reward, self.discount, self.critic = (mlp(features, *hidden, 1) for _ in range(3))
        self.actor = mlp(features, *hidden, actions)
        self.slow_critic = copy.deepcopy(self.critic).requires_grad_(False)

    def world_parameters(self) -> list[nn.Parameter]:
        return [each for part in (self.vision, self.rssm, self.reward, self.discount) for each in part.parameters()]

    def perceive(self, state: State, images: Tensor, actions: Tensor, is_first: Tensor, uniform: Tensor) -> State:
        """The posterior states of rows `[T, B]`, given the state before them."""
        embeddings = self.vision.encode(self.vision.targets(images.flatten(0, 1))).unflatten(0, actions.shape)
        return self.rssm.observe(state, embeddings, actions, is_first, uniform)[0]

    def arrays(self, *, for_acting: bool = False) -> Arrays:
        return arrays_of(self, _FOR_ACTING if for_acting else "")

    def load(self, arrays: Arrays, *, for_acting: bool = False) -> None:
        load_arrays(self, arrays, _FOR_ACTING if for_acting else "")

    def export(self) -> TensorFile:
        about = {"agent": "dreamer", "model": self.settings.flat(), "image": self.image, "actions": self.actions}
        return TensorFile(self.arrays(), about)

    @classmethod
    def restore(cls, stored: TensorFile) -> Self:
        about = stored.about
        with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers alone.
            networks = cls(ModelSettings.from_flat(about["model"]), image=about["image"], actions=about["actions"])
        networks.load(stored.arrays)
        return networks
