"""All that a planner knows of a world, be it the true game or a learned one."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rayworld.search.settings import SearchSettings
from rayworld.search.states import Nodes, StateTable


class Outcomes(NamedTuple):
    """What can follow each action in each of B states. Row `state * actions + action` has a run of the O outcomes."""

    starts: NDArray[np.int64]  # [B * actions + 1]
    child: Nodes  # [O]
    chance: NDArray[np.float32]  # [O]; sums to 1 in each row
    reward: NDArray[np.float32]  # [O]; expected, given the outcome
    ends: NDArray[np.float32]  # [O]; the chance that the episode ends, given the outcome
    valid: NDArray[np.bool_] | None = None  # [O, actions]; those worth trying in the child, if the model says


class Model(Protocol):
    """Serves a batch of episodes at once."""

    actions: int
    best_reward: float

    @property
    def states(self) -> StateTable:
        """Numbers the states met so far. A planner may clear it between moves."""

    def expand(self, nodes: Nodes) -> Outcomes: ...


class Planner(ABC):
    """Lasts for one batch of episodes."""

    def __init__(self, model: Model, settings: SearchSettings) -> None:
        self.model, self.settings = model, settings

    @abstractmethod
    def action_values(self, episodes: Nodes, states: NDArray[np.int8], keys: NDArray[np.int64]) -> NDArray[np.float32]:
        """[B], [B, width], [B] -> [B, actions]: search from one state of each of some episodes."""
