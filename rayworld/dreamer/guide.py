"""How far along the archive's best trajectory a frame is, from its pixels and the score alone.

A place on the trajectory is known by its marks: the pixels that would have looked otherwise, had other actions been
taken just before. Those are the player's, so a match does not depend on what other sprites are doing.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.data.images import Image
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, read_tensors, write_tensors

LOST = -1
LEAP = 12
"""The most places that count as gained or lost at once. A fall past later places is no progress."""
PATIENCE = 4
"""Advice is withheld from a player who is still at a place after so many steps: there it evidently does not work."""
MARKS = 24
_MATCH = 0.75  # The share of a place's marks that must be shown.
_FAINTEST = 60.0  # Summed contrast, below which the player was not found.
_NEAR, _EXACT = 0.92, 0.75  # Shares of all pixels. Two rooms may differ only by a few shades, but then nearly all over.
_ROUNDING = 2
SHADES = 16
"""Pixels that differ by no more count as the same."""
Frames = NDArray[np.uint8]
Pixels = NDArray[np.int64]
Shades = NDArray[np.float32]


class Verdict(NamedTuple):
    """For each row of an episode."""

    progress: NDArray[np.int64]  # The places that were gained, or lost, on arriving.
    advice: NDArray[np.int64]  # What the trajectory does next there; -1 off it.


class Guide(NamedTuple):
    """One row for each place, in the order in which they are passed."""

    steps: NDArray[np.int64]  # At which the trajectory leaves it.
    actions: NDArray[np.int16]  # With which it does, if that soon leads on; else -1.
    scores: NDArray[np.float64]  # The highest so far.
    frames: Frames  # [places, pixels]
    marks: Pixels  # [places, MARKS]
    contrast: Shades  # [places, MARKS], what the player adds to each

    @classmethod
    def of(cls, best: Recording, otherwise: NDArray[np.uint8]) -> Self:
        """`otherwise` is what each frame would have been. Where the trajectory lingers or loops, that is cut out."""
        frames, usual = (each.reshape(len(each), -1) for each in (best.images, otherwise))
        differences = frames.astype(np.int16) - usual
        marks = np.argsort(-np.abs(differences))[:, :MARKS].copy()
        contrast = np.take_along_axis(differences, marks, 1).astype(np.float32)
        scores = np.maximum.accumulate(best.rewards.cumsum())
        steps, step = [], 0
        while step < len(frames):
            end = np.searchsorted(scores, scores[step], side="right")
            found = _best_match(frames[step], frames, marks, contrast, step, end, 0.1)
            steps += [found] * (found != LOST)
            step = max(step, found) + 1
        kept = np.array(steps, np.int64)
        actions = np.append(best.actions[1:], np.int16(NO_ACTION))[kept]
        guide = cls(kept, actions, scores[kept], frames[kept], marks[kept], contrast[kept])
        places = guide._places(best)
        for place, step in enumerate(steps):
            soon = slice(step + 1, step + 1 + PATIENCE)
            if not ((places[soon] > place).any() or (best.rewards[soon] > 0).any()):
                actions[place] = NO_ACTION
        return guide

    @classmethod
    def read(cls, file: Location) -> Self:
        return cls(**read_tensors(file).arrays)

    def write(self, file: Location, steps_spent: int) -> None:
        write_tensors(file, TensorFile(self._asdict(), {"steps": steps_spent}))

    def locate(self, image: Image, score: float) -> int:
        """The place with this score that the frame matches best, or `LOST`."""
        end = int(np.searchsorted(self.scores, score, side="right"))
        first = int(np.searchsorted(self.scores, self.scores[end - 1])) if end else 0
        return _best_match(image.reshape(-1), self.frames, self.marks, self.contrast, first, end, 0.0)

    def _places(self, episode: Recording) -> NDArray[np.int64]:
        scores = episode.score + episode.rewards.cumsum()
        return np.array([self.locate(*row) for row in zip(episode.images, scores, strict=True)])

    def judge(self, episode: Recording, *, is_best: bool = False) -> Verdict:
        """Between its places, the best trajectory is its own advice."""
        places = self._places(episode)
        found, progress = np.flatnonzero(places != LOST), np.zeros(len(places), np.int64)
        gains = np.diff(places[found])
        progress[found[1:]] = gains * (np.abs(gains) <= LEAP)
        advice = np.append(self.actions, NO_ACTION)[places]
        advice[PATIENCE:][places[PATIENCE:] == places[:-PATIENCE]] = NO_ACTION
        if is_best:
            advice[:-1] = np.where(places[:-1] == LOST, episode.actions[1:], advice[:-1])
        return Verdict(progress, advice)


@kernel
def _best_match(
    frame: Frames, frames: Frames, marks: Pixels, contrast: Shades, first: int, end: int, slack: float
) -> int:
    """The latest of the places from `first` to `end` whose share of marks shown is within `slack` of the best."""
    chosen, best = LOST, _MATCH
    for place in range(first, end):
        shown = total = 0.0
        for mark in range(marks.shape[1]):
            full, pixel = contrast[place, mark], marks[place, mark]
            if full:
                excess = (np.float32(frame[pixel]) - frames[place, pixel]) / full
                shown += abs(full) * max(min(1 + excess, 1.0, 1.3 - excess), 0.0)  # Far more is some other sprite.
                total += abs(full)
        if total >= _FAINTEST and shown >= max(best - slack, _MATCH) * total and same_scenery(frame, frames[place]):
            chosen, best = place, max(best, shown / total)
    return chosen


@kernel
def same_scenery(frame: Frames, other: Frames) -> bool:
    differences = np.abs(frame.astype(np.int16) - other)
    return bool((differences <= SHADES).mean() >= _NEAR and (differences <= _ROUNDING).mean() >= _EXACT)
