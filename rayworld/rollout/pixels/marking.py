"""Finding the player in each frame of the archive's best trajectory, by trying other actions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayworld.data.dataset import Dataset
from rayworld.data.image_kernels import shrink
from rayworld.data.images import Image
from rayworld.data.recordings import Recording, best_recording, read_recordings
from rayworld.dreamer.guide import SHADES, Guide, same_scenery
from rayworld.envs.pixels.opening import open_game
from rayworld.rollout.pixels.jobs import GuideJob

FORK_EVERY, DETOURS, DETOUR_STEPS, HOLD = 4, 3, 20, 5
_DEPARTURE = 4  # Steps that a detour is given to leave the trajectory.
_WITNESSES = 3
_SCENERY_FRAMES = 3_000
Frames = NDArray[np.uint8]


class _Detours:
    def __init__(self, job: GuideJob, best: Recording) -> None:
        self._job, self._best, self._game = job, best, open_game(job.env, pooled=True)
        self._actions, self._rng = best.actions[1:].tolist(), np.random.default_rng(0)
        self._snapshot, self._taken_at, self.steps = b"", 0, 0

    def frames(self, fork: int) -> Iterator[tuple[int, Image]]:
        """One detour's frames, by their rows in the trajectory. There are none once the budget is spent."""
        game, way = self._game, self._actions[self._taken_at : fork]
        if self.steps + len(way) + DETOUR_STEPS > self._job.most_steps:
            return
        game.restore(self._snapshot) if self._snapshot else game.reset(self._best.seed)
        for action in way:
            game.step(action)
        self.steps += len(way)
        if game.can_restore:
            self._snapshot, self._taken_at = game.snapshot(), fork
        detour = self._rng.integers(game.actions, size=DETOUR_STEPS // HOLD).repeat(HOLD)[: len(self._actions) - fork]
        for row, action in enumerate(detour.tolist(), fork + 1):
            step, self.steps = game.step(action), self.steps + 1
            if step.lost_life or step.terminated or step.truncated or step.reward != self._best.rewards[row]:
                return
            yield row, shrink(game.frame(), *self._job.image[:2])


def make_guide(job: GuideJob) -> dict[str, Any]:
    """Returns the steps that it took. When the budget runs out, the rest of the trajectory has no places."""
    dataset = Dataset.open(job.archive)
    best = best_recording(job.archive).shrunk(*job.image[:2])
    detours, stride = _Detours(job, best), dataset.frames // _SCENERY_FRAMES + 1
    otherwise = _otherwise(best.images, detours)
    sample = [shrink(image, *job.image[:2]) for each in read_recordings(dataset) for image in each.images[::stride]]
    # Where the detours have the player and the trajectory only scenery, almost any frame would match.
    scenery = np.stack(list(_sceneries(best.images, sample)))
    is_present = np.abs(best.images - scenery) > np.abs(otherwise - scenery)
    Guide.of(best, np.where(is_present, otherwise, best.images)).write(job.file, detours.steps)
    return {"steps": detours.steps}


def _otherwise(images: Frames, detours: _Detours) -> Frames:
    """What each frame would have been, had other actions been taken; or the frame itself, where that is not known."""
    seen: list[list[tuple[bool, Image]]] = [[] for _ in images]  # Each with whether its detour has had time to leave.
    is_movable = np.zeros(images.shape[1:], bool)
    for fork in np.arange(0, len(images) - 1, FORK_EVERY).repeat(DETOURS).tolist():
        for row, frame in detours.frames(fork):
            if same_scenery(frame, images[row]):
                seen[row].append((row > fork + _DEPARTURE, frame))
            if row <= _DEPARTURE:
                is_movable |= _distance(frame, images[row]) > SHADES
    otherwise = images.copy()
    for row, others in enumerate(seen):
        if len(departed := [frame for has_left, frame in others if has_left]) >= _WITNESSES:
            otherwise[row] = np.median(departed, 0)
        elif others:  # Just past a reward, a door or a danger, few detours are left.
            otherwise[row] = max((frame for _, frame in others), key=lambda frame: _distance(frame, images[row]).sum())
    # Little could have been otherwise yet in the first frames. There the player is what is movable, and later gone.
    if len(later := images[_DEPARTURE + 1 : DETOUR_STEPS]):
        otherwise[: _DEPARTURE + 1] = np.where(is_movable, np.median(later, 0), images[: _DEPARTURE + 1])
    return otherwise


def _distance(frame: Image, other: Image) -> NDArray[np.int16]:
    return np.abs(frame.astype(np.int16) - other)


def _sceneries(images: Frames, sample: list[Image]) -> Iterator[NDArray[np.float32]]:
    """For each image, the median of the sample's frames that show the same scenery."""
    anchor = None
    for image in images:
        if anchor is None or not same_scenery(image, anchor):
            anchor, alike = image, [frame for frame in sample if same_scenery(frame, image)]
            scenery = np.median([image, *alike], 0).astype(np.float32)
        yield scenery
