"""The paper's reward models (section 4.3, appendices B and D), which see a step's two states together."""

from abc import abstractmethod
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.data.episodes import MAX_RESULTS
from rayworld.data.scene import PLACE
from rayworld.reader.experience import Experience
from rayworld.reader.paper.grid import Passage, Tokens, contents, with_passage
from rayworld.reader.paper.transformers import encoder
from rayworld.reader.paper.txt2pi import REPRESENTATION, Digest, Txt2Pi
from rayworld.reader.parts import Rewards, Terms, Verdict
from rayworld.reader.settings import ModelSettings
from rayworld.reader.steps import Steps
from rayworld.reader.text import Reading, Text


class ThreeHeads(Rewards):
    """Whether the step ends the game; its reward, given that; and which moves are valid after it.

    Where only endings pay, the reward head is therefore trained on endings alone.
    """

    strides: Tensor  # [actions, 2]; how each moves the agent

    def __init__(self, settings: ModelSettings, actions: int, features: int) -> None:
        super().__init__(settings, actions)
        self.ending, self.reward, self.valid = (nn.Linear(features, size) for size in (2, MAX_RESULTS, actions))
        self.register_buffer("strides", torch.zeros(actions, 2, dtype=torch.int8))

    @abstractmethod
    def features(self, context: Any, steps: Steps) -> Tensor: ...

    def study(self, experience: Experience) -> None:
        self.strides.copy_(torch.from_numpy(experience.strides(self.actions)))

    def forward(self, context: Any, steps: Steps) -> Verdict:
        features = self.features(context, steps)
        ends = torch.tensor([int(result.ends) for result in self.results], device=features.device)
        rewards = self.reward(features)[:, : len(ends)]
        alike = rewards[:, None].masked_fill(ends[:, None] != ends, -torch.inf).logsumexp(2)
        return Verdict(self.ending(features).log_softmax(1)[:, ends] + rewards - alike, self.valid(features))

    def losses(self, verdict: Verdict, steps: Steps, results: Tensor) -> Terms:
        assert verdict.valid is not None
        reached = (after := steps.after).poses[:, :1, :PLACE] + self.strides
        is_valid = ((reached > 0) & (reached < after.sizes[:, None, None] - 1)).all(2)
        valid = F.binary_cross_entropy_with_logits(verdict.valid, is_valid.float())
        return super().losses(verdict, steps, results) | {"valid": valid}


class Txt2PiRewards(ThreeHeads):
    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions, REPRESENTATION)
        self.trunk = Txt2Pi(settings.vocabulary, frames=2, relative=False)
        self.action = nn.Parameter(torch.zeros(actions, REPRESENTATION))

    def read(self, text: Text, reading: Reading) -> Digest:
        return self.trunk.read(text.manual, text.phrases[:, 0], text.phrases[:, 1:])

    def features(self, context: Digest, steps: Steps) -> Tensor:
        return (self.trunk(context, [steps.before, steps.after]) + self.action[steps.actions]).tanh()


class TransformerRewards(ThreeHeads):
    def __init__(self, settings: ModelSettings, actions: int) -> None:
        super().__init__(settings, actions, settings.width)
        self.tokens, self.as_previous = Tokens(settings, actions), nn.Linear(settings.width, settings.width, bias=False)
        self.encoder = encoder(settings.width, settings.feedforward, settings.dropout)

    def read(self, text: Text, reading: Reading) -> tuple[Tensor, Tensor, Passage]:
        return (names := self.tokens.names(text)), self.as_previous(names), self.tokens.passage(text)

    def features(self, context: tuple[Tensor, Tensor, Passage], steps: Steps) -> Tensor:
        (names, previous, passage), before = context, steps.before
        grid = self.tokens(names, steps.after, steps.actions) + contents(previous[before.episode], before)
        tokens, padding = with_passage(grid, passage, before)
        return self.encoder(tokens, src_key_padding_mask=padding)[:, grid.shape[1] - 1]
