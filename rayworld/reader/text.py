"""An episode's text as arrays, with the places where the manual repeats a word of the goal or of a name."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor

from rayworld.base.arrays import Ragged, starts_of
from rayworld.base.kernel import kernel
from rayworld.data.text import Lexicon

PADDING, UNFAMILIAR = 0, 1


class Text(NamedTuple):
    """Words are rows of the embedding table. The P phrases are the goal, then each object's name."""

    manual: Tensor  # [B, L]
    phrases: Tensor  # [B, P, K]
    mentions: Tensor  # [B, M]; positions in the manual
    mentioned: Tensor  # [B, P, M]; where that word is in that phrase, 1 / its count in the manual

    @property
    def named(self) -> Tensor:  # [B, N]; False for the objects that only pad a batch
        return self.phrases[:, 1:, 0] != PADDING

    def to(self, device: torch.device) -> "Text":
        return Text(*(part.to(device) for part in self))


class Words(NamedTuple):
    """As a lexicon's numbers, padded with 0."""

    manual: NDArray[np.int32]  # [B, L]
    phrases: NDArray[np.int32]  # [B, P, K]

    def text(self, known: int) -> Text:
        """Numbers up to `known` have an embedding. Mentions are found by number, so any word can be one."""
        matches = _matches(*self)
        is_mention = matches.any(1)
        mentions = np.argsort(~is_mention, axis=1, kind="stable")[:, : is_mention.sum(1).max(initial=1)]
        words = np.take_along_axis(self.manual, mentions, axis=1)
        repeats = (words[:, :, None] == words[:, None]).sum(2, dtype=np.float32)
        mentioned = np.take_along_axis(matches, mentions[:, None], axis=2) / repeats[:, None]
        rows = [np.where(each > known, UNFAMILIAR, each + (each != PADDING)).astype(np.int64) for each in self]
        return Text(*map(torch.from_numpy, (*rows, mentions, mentioned)))


@kernel
def _matches(manual: NDArray[np.int32], phrases: NDArray[np.int32]) -> NDArray[np.bool_]:  # [B, P, L]
    matches = np.zeros((len(manual), phrases.shape[1], manual.shape[1]), np.bool_)
    for row in range(len(manual)):
        words = manual[row]
        for phrase in range(phrases.shape[1]):
            found = matches[row, phrase]
            for word in phrases[row, phrase]:
                if word != PADDING:
                    for place in range(len(words)):
                        found[place] |= words[place] == word
    return matches


class Corpus(NamedTuple):
    """The text of E episodes, as a lexicon's numbers."""

    manuals: Ragged  # [E]
    goals: Ragged  # [E]
    names: Ragged  # [objects of all episodes]
    first_name: NDArray[np.int64]  # [E + 1]

    @classmethod
    def read(cls, setups: pa.Table, lexicon: Lexicon) -> Self:
        columns = (setups["manual"], setups["goal"], pc.list_flatten(setups["names"]))
        texts = list(map(lexicon.encode, columns))
        narrowest = np.min_scalar_type(len(lexicon.numbers))  # The text is most of a learner's memory.
        manuals, goals, names = (text._replace(values=text.values.astype(narrowest)) for text in texts)
        return cls(manuals, goals, names, starts_of(pc.list_value_length(setups["names"]).to_numpy()))

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        manuals, goals, names = (Ragged.concatenate([part[column] for part in parts]) for column in range(3))  # type: ignore[misc]
        return cls(manuals, goals, names, starts_of(np.concatenate([np.diff(part.first_name) for part in parts])))

    def words(self, episodes: NDArray[np.integer], objects: int) -> Words:
        manual, goal = self.manuals.padded(episodes), self.goals.padded(episodes)
        name_rows = self.first_name[episodes, None] + np.arange(objects)
        names = self.names.padded(np.where(name_rows < self.first_name[episodes + 1, None], name_rows, -1))
        phrases = np.zeros((len(episodes), 1 + objects, max(goal.shape[1], names.shape[2])), np.int32)
        phrases[:, 0, : goal.shape[1]], phrases[:, 1:, : names.shape[2]] = goal, names
        return Words(manual, phrases)


def text_of(setups: pa.Table, vocabulary: list[str]) -> Text:
    """For a model that has an embedding for each of these words."""
    lexicon = Lexicon(vocabulary)
    if "." in lexicon.numbers:  # To a model that has met no other, every mark that ends a sentence is a full stop.
        lexicon.numbers = dict.fromkeys("!?;", lexicon.numbers["."]) | lexicon.numbers
    corpus = Corpus.read(setups, lexicon)
    return corpus.words(np.arange(len(setups)), int(np.diff(corpus.first_name).max())).text(len(vocabulary))


class Reading(NamedTuple):
    """An object's features never depend on which other objects there are, so a scene can leave out those gone."""

    objects: Tensor  # [B, N, text_width]
    relations: Tensor  # [B, N, N, 2 * relations]
