"""Episodes held compactly in memory, and batches drawn from them."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rayworld.base.arrays import starts_of
from rayworld.base.errors import InputError
from rayworld.data.episodes import MAX_RESULTS, Episodes
from rayworld.data.scene import PLACE, Poses
from rayworld.data.text import Lexicon
from rayworld.reader.changes import CHANGES, changes_between
from rayworld.reader.rewording import reworded
from rayworld.reader.steps import Result, States, Steps
from rayworld.reader.text import Corpus, Text

STRETCH = 16
"""Steps that share one reading of the manual in a batch."""
Indices = NDArray[np.int64]


class Batch(NamedTuple):
    text: Text  # One row for each stretch.
    steps: Steps
    results: Tensor  # [S]

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.text.to(device), self.steps.to(device), self.results.to(device))


class _Arrays(NamedTuple):
    lengths: NDArray[np.int32]  # [E]
    sizes: NDArray[np.int16]  # [E]
    poses: Poses  # [steps + E, N, 3]
    actions: NDArray[np.int16]  # [steps]
    results: NDArray[np.int8]  # [steps]; indices into `Experience.results`


class Experience:
    """Words and results are numbered as they first appear, so more episodes never renumber earlier ones."""

    def __init__(self, shards: Iterable[Episodes]) -> None:
        self.lexicon = Lexicon()
        self.results: list[Result] = []
        self.change_counts = np.zeros(CHANGES, np.int64)
        corpora, parts = [], []
        for episodes in shards:
            corpora.append(Corpus.read(episodes.table, self.lexicon))
            parts.append(self._condense(episodes))
        objects = max(part.poses.shape[1] for part in parts)
        parts = [
            part._replace(poses=np.pad(part.poses, ((0, 0), (0, objects - part.poses.shape[1]), (0, 0))))
            for part in parts
        ]
        self._corpus, self._arrays = (
            Corpus.concatenate(corpora),
            _Arrays(*map(np.concatenate, zip(*parts, strict=True))),
        )
        counts = sum(np.bincount(each.manuals.values, minlength=1 + len(self.lexicon.numbers)) for each in corpora)
        self._frequency = np.asarray(counts / len(self._arrays.lengths), np.float32)
        self._first_step = starts_of(self._arrays.lengths)
        self.frames = int(self._first_step[-1])
        self._first_stretch = starts_of(-(-self._arrays.lengths // STRETCH))

    def _condense(self, episodes: Episodes) -> _Arrays:
        before, poses = episodes.frame_before_step, torch.from_numpy(episodes.poses)
        changes = changes_between(poses[before], poses[before + 1]).numpy()
        self.change_counts += np.bincount(changes.ravel(), minlength=CHANGES)

        ends = np.zeros(episodes.frames, np.int64)
        ends[episodes.starts[1:] - 1] = episodes.terminated
        rewards, reward_index = np.unique(episodes.rewards, return_inverse=True)
        kinds, kind_index = np.unique(2 * reward_index + ends, return_inverse=True)
        found = [Result(float(rewards[kind // 2]), bool(kind % 2)) for kind in kinds[: MAX_RESULTS + 1]]
        self.results += [result for result in found if result not in self.results]
        if len(self.results) > MAX_RESULTS:
            raise InputError(f"the episodes have more than the limit of {MAX_RESULTS} distinct rewards and endings")
        results = np.array([self.results.index(result) for result in found], np.int8)[kind_index]
        return _Arrays(episodes.lengths, episodes.table["size"].to_numpy(), episodes.poses, episodes.actions, results)

    def strides(self, actions: int) -> NDArray[np.int8]:  # [actions, 2]
        """The furthest that each action has moved the agent along each axis, with its sign."""
        arrays, strides = self._arrays, np.zeros((actions, 2), np.int8)
        moves = np.delete(np.diff(arrays.poses[:, 0, :PLACE], axis=0), np.cumsum(arrays.lengths + 1)[:-1] - 1, axis=0)
        for action in np.unique(arrays.actions):
            made = moves[arrays.actions == action]
            strides[action] = np.take_along_axis(made, np.abs(made).argmax(0)[None], 0)
        return strides

    @functools.cached_property
    def _steps_by_result(self) -> list[Indices]:
        return [np.flatnonzero(self._arrays.results == result) for result in range(len(self.results))]

    def _choose(self, random: np.random.Generator, count: int, sampling: str) -> tuple[Indices, Indices, Indices]:
        """The episode, the first step and the length of each stretch."""
        if sampling == "stretches":
            chosen = random.integers(self._first_stretch[-1], size=count)
            episodes = np.searchsorted(self._first_stretch, chosen, side="right") - 1
            first = self._first_step[episodes] + (chosen - self._first_stretch[episodes]) * STRETCH
            return episodes, first, np.minimum(self._first_step[episodes + 1] - first, STRETCH)
        first = random.integers(self.frames, size=count)
        if sampling == "balanced":
            results = (random.integers(len(self.results)) + np.arange(count)) % len(self.results)
            for result, steps in enumerate(self._steps_by_result):
                first[results == result] = random.choice(steps, (results == result).sum())
        return np.searchsorted(self._first_step, first, side="right") - 1, first, np.ones(count, np.int64)

    def sample(self, random: np.random.Generator, count: int, sampling: str, unfamiliar: float, known: int) -> Batch:
        """`count` stretches, for a model that has embeddings for the first `known` words."""
        arrays, (episodes, first, lengths) = self._arrays, self._choose(random, count, sampling)
        stretch = np.repeat(np.arange(len(episodes)), lengths + 1)
        position = np.arange(len(stretch)) - starts_of(lengths + 1)[stretch]
        steps = first[stretch] + position
        poses, sizes = arrays.poses[steps + episodes[stretch]], arrays.sizes[episodes][stretch]
        before = np.flatnonzero(position < lengths[stretch])
        actions, results = (torch.from_numpy(each[steps[before]]).long() for each in (arrays.actions, arrays.results))
        frames, starts = States(*map(torch.from_numpy, (stretch, poses, sizes))), torch.from_numpy(before)
        words = self._corpus.words(episodes, poses.shape[1])
        if unfamiliar:
            words = reworded(words, self._frequency[: known + 1], unfamiliar, random)
        return Batch(words.text(known), Steps(frames, starts, starts + 1, actions), results)
