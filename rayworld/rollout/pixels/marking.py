"""Finding the player in each frame of the archive's best trajectory, by trying other actions."""

from typing import Any

import numpy as np

from rayworld.data.dataset import Dataset
from rayworld.data.images import shrink
from rayworld.data.recordings import read_recordings
from rayworld.dreamer.guide import SHADES, Guide
from rayworld.envs.pixels.opening import open_game
from rayworld.rollout.pixels.jobs import GuideJob

FORK_EVERY, DETOURS, DETOUR_STEPS, HOLD = 4, 3, 20, 5
_DEPARTURE = 4  # Steps that a detour is given to leave the trajectory.
_WITNESSES = 3


def make_guide(job: GuideJob) -> dict[str, Any]:
    """Returns the steps that it took. When the budget runs out, the rest of the trajectory has no places."""
    best = next(read_recordings(Dataset.open(job.archive))).shrunk(*job.image[:2])
    game, rng, actions = open_game(job.env, pooled=True), np.random.default_rng(0), best.actions[1:].tolist()
    seen: list[list[np.ndarray]] = [[] for _ in best.images]
    is_movable = np.zeros(job.image, bool)
    snapshot, taken_at, spent = b"", 0, 0

    def go_to(depth: int) -> int:
        if snapshot:
            game.restore(snapshot)
        else:
            game.reset(best.seed)
        for action in actions[taken_at:depth]:
            game.step(action)
        return depth - taken_at

    for fork in range(0, len(actions), FORK_EVERY):
        for _ in range(DETOURS):
            if spent + fork - taken_at + DETOUR_STEPS > job.most_steps:
                break
            spent += go_to(fork)
            if game.can_restore:
                snapshot, taken_at = game.snapshot(), fork
            detour = rng.integers(game.actions, size=DETOUR_STEPS // HOLD).repeat(HOLD)[: len(actions) - fork]
            for row, action in enumerate(detour.tolist(), fork + 1):
                step, spent = game.step(action), spent + 1
                if step.lost_life or step.terminated or step.truncated or step.reward != best.rewards[row]:
                    break
                if row > fork + _DEPARTURE:
                    seen[row].append(shrink(game.frame(), *job.image[:2]))
                elif not fork:
                    is_movable |= np.abs(shrink(game.frame(), *job.image[:2]) - best.images[row].astype(int)) > SHADES
    otherwise = [
        np.median(others, 0).astype(np.uint8) if len(others) >= _WITNESSES else frame
        for frame, others in zip(best.images, seen, strict=True)
    ]
    if len(seen) > _DEPARTURE + 1:
        # Little could have been otherwise yet in the first frames. There the player is what is movable, and later gone.
        later = np.median(best.images[_DEPARTURE + 1 : DETOUR_STEPS], 0).astype(np.uint8)
        otherwise[: _DEPARTURE + 1] = np.where(is_movable, later, best.images[: _DEPARTURE + 1])
    Guide.of(best, np.stack(otherwise)).write(job.file, spent)
    return {"steps": spent}
