"""The gradients of a world model's objective. Each part has a pass of its own, so two cores can share them."""

from typing import Any

import torch

from rayworld.reader.experience import Batch
from rayworld.reader.model import WorldModel
from rayworld.reader.parts import Terms
from rayworld.reader.text import Reading

REWARD_WEIGHT, REWARD_WEIGHTS = 1.7, (8.0, 32.0)
"""For each step of a batch per step that ends or pays, and its bounds. Where both parts train the one reader, the
noise of random moves would drown what rewards say of the text."""


class Passes:
    """Call `dynamics` and `rewards`, in any order or at once, and then `grounding`."""

    def __init__(self, model: WorldModel, batch: Batch) -> None:
        self._model, self._batch = model, batch
        self._reading: Any = model.grounding and model.grounding(batch.text)
        self._shared: Any = self._reading and Reading(*(each.detach().requires_grad_() for each in self._reading))

    def dynamics(self) -> Terms:
        part, (text, steps, _) = self._model.dynamics, self._batch
        return _descended(part.losses(part.read(text, self._shared), steps), 1.0)

    def rewards(self) -> Terms:
        """With the accuracy on the steps that end or pay."""
        model, part, (text, steps, results) = self._model, self._model.rewards, self._batch
        verdict = part(part.read(text, self._shared), steps)
        matters = results.new_tensor([any(result) for result in model.results])[results]
        shares_reader = model.dynamics.is_grounded and part.is_grounded
        weight = (REWARD_WEIGHT * len(matters) / matters.sum()).clamp(*REWARD_WEIGHTS) if shares_reader else 1.0
        correct = (verdict.logits.argmax(1) == results) * matters
        terms = _descended(part.losses(verdict, steps, results), weight)
        return terms | {"reward_accuracy": correct.sum() / matters.sum().clamp(min=1)}

    def grounding(self) -> None:
        pairs = zip(self._reading or (), self._shared or (), strict=True)
        if used := [(output, shared.grad) for output, shared in pairs if shared.grad is not None]:
            outputs, gradients = zip(*used, strict=True)
            torch.autograd.backward(outputs, gradients)


def _descended(terms: Terms, weight: torch.Tensor | float) -> Terms:
    if learned := [term for term in terms.values() if term.requires_grad]:  # A user's part may have no parameters.
        (weight * torch.stack(learned).sum()).backward()
    return {name: term.detach() for name, term in terms.items()}
