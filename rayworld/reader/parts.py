"""The two parts of a world model. Ours, the paper's and a user's own all subclass these."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from rayworld.data.scene import Poses
from rayworld.reader.experience import Experience
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import KnownStates, Result, States, Steps
from rayworld.reader.text import Reading, Text
from rayworld.search.states import Nodes

NEGLIGIBLE = 0.01
"""An outcome less likely than this, relative to the likeliest, is left out."""
MAX_OUTCOMES = 64
"""The most outcomes that a built-in model lists for one action."""
STEPS_AT_ONCE = 128  # Keeps a pass's activations in the processor's cache.
Terms = dict[str, Tensor]


class Part(nn.Module, ABC):
    is_grounded: ClassVar[bool] = False
    """Whether `read` is to be given the reading of `fast`, which both parts then train."""

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__()
        self.settings, self.actions = settings, actions

    def study(self, experience: Experience) -> None:
        """Called with the episodes before training on them. What it finds belongs in buffers, which are saved."""

    @abstractmethod
    def read(self, text: Text, reading: Reading) -> Any:
        """The context: whatever stays fixed through each of a batch of episodes."""

    def rate_of(self, parameter: str) -> float:
        """A multiple of the learning rate; 0 leaves the parameter out of training."""
        return 1.0


class Successors(NamedTuple):
    """Row `state * actions + action` has a run of the O outcomes, which need not be distinct."""

    starts: NDArray[np.int64]  # [S * actions + 1]
    poses: Poses  # [O, N, 3]
    chance: NDArray[np.float32]  # [O]; sums to 1 in each row


class Dynamics(Part):
    @abstractmethod
    def losses(self, context: Any, steps: Steps) -> Terms:
        """Scalars, whose sum is minimised."""

    @abstractmethod
    def successors(self, context: Any, states: States) -> Successors:
        """What can follow each action."""

    def states_at_once(self, objects: int) -> int:
        return STEPS_AT_ONCE // self.actions + 1

    def reseed(self, draw: Callable[[int], tuple[Any, Steps]]) -> None:
        """Called now and then early in training. `draw(count)` gives a context and some steps."""

    def reconstructs(self, context: Any, steps: Steps) -> Tensor | None:  # [S]
        """Whether each next state comes back exactly from its codes; None for a model that has none."""
        return None


class Verdict(NamedTuple):
    logits: Tensor  # [S, results]
    valid: Tensor | None = None  # [S, actions]; logits of which moves are worth trying in the next state


class Judgement(NamedTuple):
    chances: NDArray[np.float32]  # [O, results]
    valid: NDArray[np.bool_] | None = None  # [O, actions]


Judge = Callable[[Nodes, NDArray[np.int64], Nodes], Judgement]
"""From nodes, the starts of their rows and their children, as in `Outcomes`."""


class Rewards(Part):
    """Classifies a step among `results`, which more data may lengthen to `MAX_RESULTS`."""

    results: list[Result]

    @abstractmethod
    def forward(self, context: Any, steps: Steps) -> Verdict: ...

    def losses(self, verdict: Verdict, steps: Steps, results: Tensor) -> Terms:
        return {"reward": F.cross_entropy(verdict.logits, results)}

    def judge(self, context: Any, known: KnownStates) -> Judge:
        """Outcomes of one action that are the same state are evaluated once."""

        def judged(nodes: Nodes, starts: NDArray[np.int64], child: Nodes) -> Judgement:
            rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            edges, copies = np.unique(rows * known.count + child, return_inverse=True)
            distinct, children = np.divmod(edges, known.count)
            steps = known.steps(nodes[distinct // self.actions], distinct % self.actions, children)
            logits, valid = zip(*(self(context, part) for part in steps.split(STEPS_AT_ONCE)), strict=True)
            chances = torch.cat(logits).softmax(1).numpy()[copies]
            if valid[0] is None:
                return Judgement(chances)
            scores = torch.cat(valid).numpy()[copies]
            return Judgement(chances, scores >= scores.max(1, keepdims=True).clip(max=0))  # One at least.

        return judged
