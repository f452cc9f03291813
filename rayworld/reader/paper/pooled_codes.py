"""The paper's dynamics, whatever the networks: a VQ-VAE gives a step a few codes, and a prior predicts them in turn."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from rayworld.reader.paper.quantiser import Quantised, Quantiser
from rayworld.reader.paper.sequences import likely_sequences
from rayworld.reader.parts import STEPS_AT_ONCE, Dynamics, Successors, Terms
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, Steps

CODEBOOK_RATE = 5.0
_POINTS_A_CODE, _FEWEST_POINTS = 2, 512
Prior = Callable[[Tensor, Tensor], Tensor]
"""From R rows and their first T codes to the logits [R, T + 1, codes] of those and the next."""


class PooledCodes(Dynamics):
    """A context has `named`, as `Text` does. The prior's targets carry no gradient, so it does not shape the codes."""

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        self.quantiser = Quantiser(settings.codebooks, settings.codes, settings.width)

    @abstractmethod
    def situate(self, context: Any, states: States, actions: Tensor) -> Tensor:
        """What the encoder and the decoder both know, with one row for each state."""

    @abstractmethod
    def encode(self, context: Any, situation: Tensor, steps: Steps) -> Tensor: ...  # [S, width]

    @abstractmethod
    def decode(self, context: Any, situation: Tensor, states: States, vectors: Tensor) -> Tensor:  # [S, N, classes]
        """Logits of what becomes of each object."""

    @abstractmethod
    def classes(self, steps: Steps) -> Tensor: ...  # [S, N]

    @abstractmethod
    def poses(self, states: States, classes: Tensor) -> Tensor: ...  # [S, N, 3]

    @abstractmethod
    def prior(self, context: Any, states: States, actions: Tensor) -> Prior: ...

    def rate_of(self, parameter: str) -> float:
        return CODEBOOK_RATE if parameter.startswith("quantiser.") else 1.0

    def _autoencode(self, context: Any, steps: Steps) -> tuple[Quantised, Tensor]:
        situation = self.situate(context, before := steps.before, steps.actions)
        quantised = self.quantiser(self.encode(context, situation, steps))
        return quantised, self.decode(context, situation, before, quantised.vectors)

    def _rebuild(self, context: Any, states: States, logits: Tensor) -> Tensor:
        return self.poses(states, logits.argmax(2)) * context.named[states.episode, :, None]

    def losses(self, context: Any, steps: Steps) -> Terms:
        (codes, _, quantisation), logits = self._autoencode(context, steps)
        before, rows = steps.before, torch.arange(len(codes), device=codes.device)
        errors = F.cross_entropy(logits.mT, self.classes(steps), reduction="none") * context.named[before.episode]
        predicted = self.prior(context, before, steps.actions)(rows, codes[:, :-1])
        return {
            "decoding": errors.sum(1).mean(),
            "quantisation": quantisation,
            "transition": F.cross_entropy(predicted.mT, codes, reduction="sum") / len(codes),
        }

    def reconstructs(self, context: Any, steps: Steps) -> Tensor:
        rebuilt = self._rebuild(context, steps.before, self._autoencode(context, steps)[1])
        return (rebuilt == steps.after.poses).all((1, 2))

    @torch.no_grad()
    def reseed(self, draw: Callable[[int], tuple[Any, Steps]]) -> None:
        context, steps = draw(max(_POINTS_A_CODE * self.settings.codes, _FEWEST_POINTS))
        self.quantiser.reseed(self.encode(context, self.situate(context, steps.before, steps.actions), steps))

    def successors(self, context: Any, states: States) -> Successors:
        """One outcome for each likely combination of codes, even where several decode alike."""
        states, actions = states.with_each_action(self.actions)
        prior, situation = self.prior(context, states, actions), self.situate(context, states, actions)
        beam = likely_sequences(
            len(actions), self.settings.codebooks, lambda beam: prior(beam.rows, beam.tokens)[:, -1]
        )
        poses, most = [], max(len(actions), STEPS_AT_ONCE)
        for rows, codes in zip(beam.rows.split(most), beam.tokens.split(most), strict=True):
            logits = self.decode(context, situation[rows], before := states.take(rows), self.quantiser.vectors(codes))
            poses.append(self._rebuild(context, before, logits))
        return beam.leading_to(torch.cat(poses))
