"""The paper's Transformer baseline (section 4.4): the next state, one location after another, with no codes."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.base.errors import InputError
from rayworld.reader.paper.grid import Passage, Tokens, placement, poses_at, side_of, with_passage
from rayworld.reader.paper.sequences import Beam, likely_sequences
from rayworld.reader.paper.transformers import Decoder, Memory, encoder
from rayworld.reader.parts import Dynamics, Successors, Terms
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, Steps
from rayworld.reader.text import Reading, Text

MAX_OBJECTS = 10  # A location holds any subset of them.
_CERTAIN = 1e3


class Context(NamedTuple):
    names: Tensor  # [B, N, width]
    decoded: Tensor  # [B, N, width]
    passage: Passage
    named: Tensor  # [B, N]


class Autoregressive(Dynamics):
    """At each location it says, of each object not yet placed, whether it is there. What is never placed is gone."""

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        sizes = settings.width, settings.feedforward, settings.dropout
        self.tokens, self.encoder, self.decoder = Tokens(settings, actions), encoder(*sizes), Decoder(*sizes)
        self.as_decoded = nn.Linear(settings.width, settings.width)

    def read(self, text: Text, reading: Reading) -> Context:
        if text.named.shape[1] > MAX_OBJECTS:
            raise InputError(f"the autoregressive model takes at most {MAX_OBJECTS} objects")
        names = self.tokens.names(text)
        return Context(names, self.as_decoded(names), self.tokens.passage(text), text.named)

    def _encode(self, context: Context, states: States, actions: Tensor) -> tuple[Tensor, Memory]:
        """The encoder's output at each location, which starts the decoder's token there, and all of it as memory."""
        grid = self.tokens(context.names, states, actions)
        tokens, padding = with_passage(grid, context.passage, states)
        encoded = self.encoder(tokens, src_key_padding_mask=padding)
        return encoded[:, : grid.shape[1] - 1], self.decoder.remember(encoded, padding)

    def _logits(self, context: Context, episodes: Tensor, hidden: Tensor) -> Tensor:  # [R, T, N]
        return hidden @ context.decoded[episodes].mT / self.settings.width**0.5

    def losses(self, context: Context, steps: Steps) -> Terms:
        before, there = steps.before, placement(steps.after).mT[:, :-1]  # [S, L - 1, N]
        previous = F.pad(there, (0, 0, 1, -1))
        queries, memory = self._encode(context, before, steps.actions)
        hidden, _ = self.decoder(queries + previous @ context.names[before.episode], memory)
        errors = F.binary_cross_entropy_with_logits(
            self._logits(context, before.episode, hidden), there, reduction="none"
        )
        is_open = (1 - previous.cumsum(1)) * context.named[before.episode, None]
        return {"transition": (errors * is_open).sum() / len(there)}

    def successors(self, context: Context, states: States) -> Successors:
        states, actions = states.with_each_action(self.actions)
        (queries, memory), past = self._encode(context, states, actions), None
        objects, side = context.named.shape[1], side_of(states)
        subsets = (torch.arange(2**objects)[:, None] >> torch.arange(objects) & 1).float()

        def next_logits(beam: Beam) -> Tensor:
            nonlocal memory, past
            location, episodes, there = beam.tokens.shape[1], states.episode[beam.rows], subsets[beam.tokens]
            if not beam.parents.equal(torch.arange(len(memory.layers[0]))):
                memory, past = memory.take(beam.parents), past and past.take(beam.parents)
            tokens = queries[beam.rows, location] + (there[:, -1:] @ context.names[episodes]).sum(1)
            hidden, past = self.decoder(tokens[:, None], memory, past)
            logits = self._logits(context, episodes, hidden)[:, 0]
            logits[:, 0] += _CERTAIN * (location == side * side - 1)  # The agent is on the floor.
            return logits.masked_fill(there.any(1) | ~context.named[episodes], -_CERTAIN) @ subsets.T

        beam = likely_sequences(len(actions), side * side + 1, next_logits)
        locations = F.pad(subsets[beam.tokens], (0, 0, 0, 1), value=0.5).argmax(1)
        return beam.leading_to(poses_at(locations, side))
