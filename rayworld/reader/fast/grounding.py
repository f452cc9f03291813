"""Reading the manual, once an episode.

Two phrases are related when the manual mentions them close together. What "close" means, and which mentions count,
is learned: a convolution gives each word the strength of the break that it makes, and each mention a gate for each
kind of relation. Nothing here knows what a sentence, a monster or a team is.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rayworld.reader.fast.windows import WINDOW, read_windows
from rayworld.reader.settings import ModelSettings
from rayworld.reader.text import PADDING, Reading, Text

_GAIN = 4.0  # Two half-open gates then give a relation of about 1.
_MOST_FOUND = 3
"""A phrase is told how many of its words the manual has, up to this. That tells kinds apart when no word is known."""
_GOAL, _AGENT, _OTHER = range(3)


class Grounding(nn.Module):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width, word_width, self.relations = settings.text_width, settings.text_width // 2, settings.relations
        self.words = nn.Embedding(settings.vocabulary + 2, word_width, padding_idx=PADDING)
        self.context = nn.Conv1d(word_width, width, WINDOW)
        self.breaks = nn.Linear(width, 1)
        self.gates = nn.Linear(width, 2 * self.relations)
        self.roles = nn.Embedding(3, width)
        self.phrase = nn.Linear(word_width + width + 2 * self.relations + _MOST_FOUND, width)
        self.goal = nn.Linear(width, width, bias=False)
        self.query = None if settings.matching else nn.Linear(word_width, width)
        with torch.no_grad():
            self.words.weight *= 0.5
            self.breaks.bias.fill_(-2)  # At first a link fades over about eight words.

    def forward(self, text: Text) -> Reading:
        spelling, places = self.words(text.phrases).sum(2), text.mentions
        if self.query:
            places = torch.arange(text.manual.shape[1], device=places.device).expand_as(text.manual)
        breaks, context = read_windows(self._shares(text), self.breaks.weight[0], text.manual, places)  # [B, M, C]
        if self.query:
            text = _attended(text, self.query(spelling) @ context.mT)
        depth = F.softplus(breaks + self.breaks.bias).cumsum(1).gather(1, places)  # [B, M]
        closeness = (-(depth[:, :, None] - depth[:, None]).abs()).exp()
        closeness = closeness * (1 - torch.eye(depth.shape[1], device=depth.device))  # [B, M, M]

        gates = self.gates(context).sigmoid().mT[:, :, None] * text.mentioned[:, None]  # [B, 2R, P, M]
        source, target = gates.chunk(2, dim=1)
        related = (source.flatten(1, 2) @ closeness).view_as(source) @ target.mT  # [B, R, P, P]
        related = _GAIN * torch.cat([related, related.mT], 1).permute(0, 2, 3, 1)  # [B, P, P, 2R]

        found = text.mentioned.sum(2, keepdim=True)  # [B, P, 1]
        surroundings = text.mentioned @ context / found.clamp(min=1e-6)
        tally = (found - torch.arange(_MOST_FOUND, device=found.device)).clamp(0, 1)
        roles = self.roles(torch.arange(text.phrases.shape[1], device=depth.device).clamp(max=_OTHER))
        phrases = (self.phrase(torch.cat([spelling, surroundings, related[:, :, _GOAL], tally], 2)) + roles).relu()
        return Reading(phrases[:, _AGENT:] + self.goal(phrases[:, :_AGENT]), related[:, _AGENT:, _AGENT:])

    def _shares(self, text: Text) -> Tensor:  # [words, WINDOW, C]
        words = self.words(torch.arange(int(text.manual.max()) + 1, device=text.manual.device))
        assert self.context.bias is not None
        return torch.einsum("we,ceo->woc", words, self.context.weight) + self.context.bias / WINDOW


def _attended(text: Text, scores: Tensor) -> Text:  # [B, P, L]
    """Without matching, every word is a mention, as far as cross-attention chooses it."""
    return text._replace(mentioned=scores.masked_fill(text.manual[:, None] == PADDING, -1e9).softmax(2))
