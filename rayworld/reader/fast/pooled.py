"""The networks of `fast` with the paper's kind of code: a few for the whole step, and none for an object."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rayworld.reader.experience import Experience
from rayworld.reader.fast.interaction import Context, Interaction
from rayworld.reader.fast.representation import Representation
from rayworld.reader.paper.pooled_codes import PooledCodes, Prior
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, Steps
from rayworld.reader.text import Reading, Text

_CHANGES = 16


class Contexts(NamedTuple):
    autoencoder: Context
    prior: Context
    named: Tensor  # [B, N]


def _perceptron(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))


class PooledDynamics(PooledCodes):
    is_grounded = True

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        width, latent = settings.transition_width, settings.width
        self.alphabet = Representation(_CHANGES)  # Names the changes that the decoder chooses among.
        self.network, self.action = Interaction(settings, width), nn.Embedding(actions, width)
        self.change, self.to_object = nn.Embedding(_CHANGES, width), _perceptron(width, width)
        self.to_latent = nn.Sequential(nn.Linear(width, latent), nn.LayerNorm(latent))
        self.from_latent, self.decoder = nn.Linear(latent, width), _perceptron(width, _CHANGES)
        self.prior_network, self.prior_action = Interaction(settings, width), nn.Embedding(actions, width)
        self.prior_object = _perceptron(width, latent)
        self.earlier = nn.Embedding(settings.codes, latent)
        self.prior_heads = nn.ModuleList(_perceptron(latent, settings.codes) for _ in range(settings.codebooks))

    def study(self, experience: Experience) -> None:
        self.alphabet.study(experience.change_counts)

    def rate_of(self, parameter: str) -> float:
        return 0 if parameter.startswith("alphabet.") else super().rate_of(parameter)

    def states_at_once(self, objects: int) -> int:
        return 320 // objects + 1

    def read(self, text: Text, reading: Reading) -> Contexts:
        return Contexts(self.network.context(reading), self.prior_network.context(reading), text.named)

    def situate(self, context: Contexts, states: States, actions: Tensor) -> Tensor:
        return self.network(context.autoencoder, states) + self.action(actions)[:, None]

    def classes(self, steps: Steps) -> Tensor:
        return self.alphabet.codes(steps)

    def poses(self, states: States, classes: Tensor) -> Tensor:
        return self.alphabet.apply_codes(states, classes)

    def encode(self, context: Contexts, situation: Tensor, steps: Steps) -> Tensor:
        objects = self.to_object(situation + self.change(self.classes(steps)))
        return self.to_latent((objects * steps.before.present[..., None]).sum(1))

    def decode(self, context: Contexts, situation: Tensor, states: States, vectors: Tensor) -> Tensor:
        return self.decoder(situation + self.from_latent(vectors)[:, None])[..., : int(self.alphabet.used)]

    def prior(self, context: Contexts, states: States, actions: Tensor) -> Prior:
        objects = self.prior_object(self.prior_network(context.prior, states) + self.prior_action(actions)[:, None])
        summary = (objects * states.present[..., None]).sum(1)

        def logits(rows: Tensor, codes: Tensor) -> Tensor:
            hidden = torch.cat([summary[rows, None], self.earlier(codes)], 1).cumsum(1)
            return torch.stack([head(each) for head, each in zip(self.prior_heads, hidden.unbind(1), strict=False)], 1)

        return logits
