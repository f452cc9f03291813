"""An episode's text as arrays, with the places where the manual repeats a word of the goal or of a name."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor

from rayworld.data.text import Lexicon, Ragged, starts_of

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


class Corpus(NamedTuple):
    """The text of E episodes, as a lexicon's numbers."""

    manuals: Ragged  # [E]
    goals: Ragged  # [E]
    names: Ragged  # [objects of all episodes]
    first_name: NDArray[np.int64]  # [E + 1]

    @classmethod
    def read(cls, setups: pa.Table, lexicon: Lexicon) -> Self:
        columns = (setups["manual"], setups["goal"], pc.list_flatten(setups["names"]))
        manuals, goals, names = map(lexicon.encode, columns)
        return cls(manuals, goals, names, starts_of(pc.list_value_length(setups["names"]).to_numpy()))

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        manuals, goals, names = (Ragged.concatenate([part[column] for part in parts]) for column in range(3))  # type: ignore[misc]
        return cls(manuals, goals, names, starts_of(np.concatenate([np.diff(part.first_name) for part in parts])))

    def text(self, episodes: NDArray[np.integer], objects: int, familiar: NDArray[np.bool_]) -> Text:
        """`familiar[b, number]` says whether a word keeps its embedding; words past its end never do.

        Mentions are found by number, so a word with no embedding still links the manual to the scene.
        """
        manual, goal = self.manuals.padded(episodes), self.goals.padded(episodes)
        name_rows = self.first_name[episodes, None] + np.arange(objects)
        names = self.names.padded(np.where(name_rows < self.first_name[episodes + 1, None], name_rows, -1))
        phrases = np.zeros((len(episodes), 1 + objects, max(goal.shape[1], names.shape[2])), np.int32)
        phrases[:, 0, : goal.shape[1]], phrases[:, 1:, : names.shape[2]] = goal, names

        matches = (phrases[..., None] == manual[:, None, None]).any(2) & (manual[:, None] != PADDING)  # [B, P, L]
        is_mention = matches.any(1)
        mentions = np.argsort(~is_mention, axis=1, kind="stable")[:, : is_mention.sum(1).max(initial=1)]
        words = np.take_along_axis(manual, mentions, axis=1)
        repeats = (words[:, :, None] == words[:, None]).sum(2, dtype=np.float32)
        mentioned = np.take_along_axis(matches, mentions[:, None], axis=2) / repeats[:, None]

        def embedding_rows(words: NDArray[np.int32]) -> NDArray[np.int64]:
            flat, limit = words.reshape(len(words), -1), familiar.shape[1]
            keeps = (flat < limit) & np.take_along_axis(familiar, flat % limit, axis=1)
            return np.where(flat == PADDING, PADDING, np.where(keeps, flat + 1, UNFAMILIAR)).reshape(words.shape)

        return Text(*map(torch.from_numpy, (embedding_rows(manual), embedding_rows(phrases), mentions, mentioned)))


def text_of(setups: pa.Table, vocabulary: list[str]) -> Text:
    """For a model that has an embedding for each of these words."""
    corpus = Corpus.read(setups, Lexicon(vocabulary))
    familiar = np.ones((1, 1 + len(vocabulary)), np.bool_)
    return corpus.text(np.arange(len(setups)), int(np.diff(corpus.first_name).max()), familiar)
