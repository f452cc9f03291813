"""The paper's representation and transition models (sections 4.1 and 4.2): Transformers over the grid."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor, nn

from rayworld.reader.paper.grid import Tokens, contents, locate, poses_at, side_of
from rayworld.reader.paper.pooled_codes import PooledCodes, Prior
from rayworld.reader.paper.transformers import Decoder, encoder
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, Steps
from rayworld.reader.text import Reading, Text


class Names(NamedTuple):
    """Each is [B, N, width] but the last."""

    before: Tensor
    after: Tensor
    decoded: Tensor
    prior: Tensor
    named: Tensor


class GridVQVAE(PooledCodes):
    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        width, sizes = settings.width, (settings.width, settings.feedforward, settings.dropout)
        linear = functools.partial(nn.Linear, width, width, bias=False)
        self.tokens, self.as_next, self.as_decoded = Tokens(settings, actions), linear(), linear()
        self.encoder, self.decoder = encoder(*sizes), encoder(*sizes)
        self.prior_tokens, self.prior_encoder = Tokens(settings, actions), encoder(*sizes)
        self.prior_decoder, self.earlier = Decoder(*sizes), nn.Embedding(settings.codes, width)
        self.turns = nn.Parameter(torch.randn(settings.codebooks, width))
        self.prior_heads = nn.ModuleList(nn.Linear(width, settings.codes) for _ in range(settings.codebooks))

    def read(self, text: Text, reading: Reading) -> Names:
        names = self.tokens.names(text)
        return Names(names, self.as_next(names), self.as_decoded(names), self.prior_tokens.names(text), text.named)

    def situate(self, context: Names, states: States, actions: Tensor) -> Tensor:
        return self.tokens(context.before, states, actions)

    def classes(self, steps: Steps) -> Tensor:
        return locate(steps.after)

    def poses(self, states: States, classes: Tensor) -> Tensor:
        return poses_at(classes, side_of(states))

    def encode(self, context: Names, situation: Tensor, steps: Steps) -> Tensor:
        after = steps.after
        return self.encoder(situation + contents(context.after[after.episode], after))[:, -1]

    def decode(self, context: Names, situation: Tensor, states: States, vectors: Tensor) -> Tensor:
        """Each name chooses among the locations, so that what is decoded is always a scene."""
        locations = self.decoder(situation + vectors[:, None])
        logits = context.decoded[states.episode] @ locations.mT / self.settings.width**0.5
        logits[:, 0, -2:] = -torch.inf  # The agent is on the floor.
        return logits

    def prior(self, context: Names, states: States, actions: Tensor) -> Prior:
        encoded = self.prior_encoder(self.prior_tokens(context.prior, states, actions))
        memory = self.prior_decoder.remember(encoded)

        def logits(rows: Tensor, codes: Tensor) -> Tensor:
            tokens = torch.cat([encoded[rows, -1:], self.earlier(codes)], 1) + self.turns[: codes.shape[1] + 1]
            hidden = self.prior_decoder(tokens, memory.take(rows))[0].unbind(1)
            return torch.stack([head(each) for head, each in zip(self.prior_heads, hidden, strict=False)], 1)

        return logits
