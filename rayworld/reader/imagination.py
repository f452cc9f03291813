"""A trained world model as planners see it, for one batch of episodes."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from rayworld.data.scene import Poses
from rayworld.reader.model import WorldModel
from rayworld.reader.parts import STEPS_AT_ONCE, Judgement
from rayworld.reader.steps import KnownStates
from rayworld.reader.text import text_of
from rayworld.search.model import Outcomes
from rayworld.search.states import Nodes


class Imagination:
    """A `search.model.Model` whose states are poses."""

    @torch.inference_mode()
    def __init__(self, model: WorldModel, setups: pa.Table) -> None:
        self._dynamics = model.eval().dynamics
        self.actions = model.actions
        self.best_reward = max(result.reward for result in model.results)
        text = text_of(setups, model.vocabulary)
        self.contexts, objects = model.read(text), text.named.shape[1]
        self.states = KnownStates(objects, torch.tensor(setups["size"].to_numpy(), dtype=torch.int64))
        self._at_once = model.dynamics.states_at_once(objects)
        self._judge = model.rewards.judge(self.contexts.rewards, self.states)
        self._results = np.array(model.results, np.float32)  # [results, (reward, ends)]

    def poses(self, nodes: Nodes) -> Poses:
        return self.states.state_of[nodes].reshape(len(nodes), -1, 3)

    def expand(self, nodes: Nodes) -> Outcomes:
        starts, child, chance = self.successors(nodes)
        chances, valid = self.judge(nodes, starts, child)
        reward, ends = (chances @ self._results).T
        return Outcomes(starts, child, chance, reward, ends, valid)

    @torch.inference_mode()
    def successors(self, nodes: Nodes) -> tuple[NDArray[np.int64], Nodes, NDArray[np.float32]]:
        """Starts, children and chances, laid out as in `Outcomes`."""
        starts, children, chances = [np.zeros(1, np.int64)], [], []
        for first in range(0, len(nodes), self._at_once):
            part = nodes[first : first + self._at_once]
            found = self._dynamics.successors(self.contexts.dynamics, self.states.at(part))
            owners = np.repeat(self.states.episode_of[part], np.diff(found.starts[:: self.actions]))
            starts.append(found.starts[1:] + starts[-1][-1])
            children.append(self.states.number(owners, found.poses.reshape(len(owners), -1)))
            chances.append(found.chance)
        return np.concatenate(starts), np.concatenate(children), np.concatenate(chances)

    @torch.inference_mode()
    def judge(self, nodes: Nodes, starts: NDArray[np.int64], child: Nodes) -> Judgement:
        return self._judge(nodes, starts, child)

    @torch.inference_mode()
    def reconstruction(self, nodes: Nodes, actions: NDArray[np.integer], children: Nodes) -> float | None:
        """The share of these steps that come back exactly from their codes, if the model has any."""
        steps = self.states.steps(nodes, actions, children)
        exact: Any = [self._dynamics.reconstructs(self.contexts.dynamics, part) for part in steps.split(STEPS_AT_ONCE)]
        return None if exact[0] is None else float(torch.cat(exact).double().mean())
