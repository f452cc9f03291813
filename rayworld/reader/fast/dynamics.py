"""The dynamics of `fast`: one code for each object, and objects that move independently."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.data.scene import ON_FLOOR, PLACE
from rayworld.reader.experience import Experience
from rayworld.reader.fast.combining import combine
from rayworld.reader.fast.interaction import Interaction, first_classes, states_at_once
from rayworld.reader.fast.representation import Representation
from rayworld.reader.paper.grid import Locations, contents, placement
from rayworld.reader.paper.transformers import encoder
from rayworld.reader.parts import Dynamics, Successors, Terms
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import States, Steps
from rayworld.reader.text import Reading, Text

_IMPOSSIBLE = 1e4


class Cast(NamedTuple):
    context: Any  # The network's.
    named: Tensor  # [B, N]


class CellNetwork(nn.Module):
    """Stands in for `Interaction`, with a Transformer over the cells."""

    def __init__(self, settings: ModelSettings, width: int) -> None:
        super().__init__()
        self.from_object, self.locations = nn.Linear(settings.text_width, width), Locations(width)
        self.encoder, self.out = encoder(width, 2 * width, dropout=0), nn.Linear(width, width)

    def context(self, reading: Reading) -> Tensor:  # [B, N, width]
        return self.from_object(reading.objects)

    def forward(self, context: Tensor, states: States) -> Tensor:  # [S, N, width]
        objects = context[states.episode]
        cells = self.encoder(contents(objects, states) + self.locations(states))
        return self.out(placement(states) @ cells + objects).relu()


class ObjectDynamics(Dynamics):
    is_grounded = True
    network_type: type[Interaction | CellNetwork] = Interaction

    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions)
        self.representation = Representation(settings.codes)
        self.network = self.network_type(settings, settings.transition_width)
        self.head = nn.Linear(settings.transition_width, settings.codes * actions)

    def study(self, experience: Experience) -> None:
        self.representation.study(experience.change_counts)

    def rate_of(self, parameter: str) -> float:
        return not parameter.startswith("representation.")

    def read(self, text: Text, reading: Reading) -> Cast:
        return Cast(self.network.context(reading), text.named)

    def _logits(self, cast: Cast, states: States) -> Tensor:  # [S, N, actions, codes in use]
        return first_classes(self.head, self.network(cast.context, states), int(self.representation.used), self.actions)

    def losses(self, context: Cast, steps: Steps) -> Terms:
        before, rows = steps.before, torch.arange(len(steps.actions), device=steps.actions.device)
        logits, codes = self._logits(context, before)[rows, :, steps.actions], self.representation.codes(steps)
        surprise = F.cross_entropy(logits.mT, codes, reduction="none")
        return {"transition": (surprise * context.named[before.episode]).sum(1).mean()}

    def successors(self, context: Cast, states: States) -> Successors:
        logits, objects = self._logits(context, states).contiguous(), context.named.sum(1)[states.episode]
        changes = self.representation.changes
        logits[:, 0] -= _IMPOSSIBLE * (changes[:, PLACE] != ON_FLOOR)  # The agent is on the floor.
        arrays = (logits, changes, states.poses, objects, states.sizes)
        return Successors(*combine(*(each.numpy() for each in arrays)))

    def states_at_once(self, objects: int) -> int:
        return states_at_once(objects)

    def reconstructs(self, context: Cast, steps: Steps) -> Tensor:
        rebuilt = self.representation.apply_codes(steps.before, self.representation.codes(steps))
        return (rebuilt == steps.after.poses).all((1, 2))


class CellDynamics(ObjectDynamics):
    network_type = CellNetwork

    def states_at_once(self, objects: int) -> int:
        return super().states_at_once(objects) // 4 + 1  # Its cells take far more memory than pairs of objects.
