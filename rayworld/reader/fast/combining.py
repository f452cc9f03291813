"""From each object's chances of each code to the outcomes of a step."""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.data.scene import HELD, ON_FLOOR, PLACE, Poses, X, Y
from rayworld.reader.parts import MAX_OUTCOMES, NEGLIGIBLE

Floats = NDArray[np.float32]


@kernel
def _options(logits: Floats, changes: Poses, x: int, y: int, size: int, poses: Poses, chances: Floats) -> int:
    """List one object's next poses with their chances, and count them. Nothing leaves the room."""
    count, highest = 0, -np.inf
    for code in range(len(changes)):
        on_floor = changes[code, PLACE] == ON_FLOOR
        next_x, next_y = on_floor * (x + changes[code, X]), on_floor * (y + changes[code, Y])
        if not on_floor or (0 < next_x < size - 1 and 0 < next_y < size - 1):
            poses[count, X], poses[count, Y], poses[count, PLACE] = next_x, next_y, changes[code, PLACE]
            chances[count], highest = logits[code], max(highest, logits[code])
            count += 1
    if count == 0:
        poses[0, X], poses[0, Y], poses[0, PLACE], chances[0] = x, y, x > 0, 1
        return 1
    kept, total = 0, 0.0
    for option in range(count):
        if chances[option] - highest >= np.log(NEGLIGIBLE):
            for axis in range(3):
                poses[kept, axis] = poses[option, axis]
            chances[kept] = np.exp(chances[option] - highest)
            total += chances[kept]
            kept += 1
    for option in range(kept):
        chances[option] /= total
    return kept


@kernel
def _thin(picks: NDArray[np.int16], chances: Floats, count: int) -> int:
    """Systematic resampling down to MAX_OUTCOMES rows at most, in place."""
    kept, drawn, reached = 0, 0, 0.0
    for row in range(count):
        reached += chances[row]
        draws = min(int(reached * MAX_OUTCOMES + 0.5), MAX_OUTCOMES) - drawn
        if draws > 0:
            for slot in range(picks.shape[1]):
                picks[kept, slot] = picks[row, slot]
            chances[kept] = draws / MAX_OUTCOMES
            kept, drawn = kept + 1, drawn + draws
    return kept


@kernel
def combine(
    logits: Floats, changes: Poses, poses: Poses, objects: NDArray[np.int64], sizes: NDArray[np.int64]
) -> tuple[NDArray[np.int64], Poses, Floats]:
    """Every combination of the objects' likely codes, decoded. `logits` is [states, N, actions, codes]."""
    states, slots, actions, codes = logits.shape
    starts = np.zeros(states * actions + 1, np.int64)
    after = np.empty((states * actions * MAX_OUTCOMES, slots, 3), np.int8)
    chance = np.empty(len(after), np.float32)
    options, option_chances = np.empty((slots, codes, 3), np.int8), np.empty(codes, np.float32)
    picks, chances = np.zeros((MAX_OUTCOMES * codes, slots), np.int16), np.empty(MAX_OUTCOMES * codes, np.float32)
    for row in range(states * actions):
        state, count, chances[0] = row // actions, 1, 1
        for slot in range(objects[state]):
            x, y = poses[state, slot, X], poses[state, slot, Y]
            ways = _options(
                logits[state, slot, row % actions], changes, x, y, sizes[state], options[slot], option_chances
            )
            for combination in range(count - 1, -1, -1):
                for way in range(ways - 1, -1, -1):
                    extended = combination * ways + way
                    if ways > 1:
                        for earlier in range(slot):
                            picks[extended, earlier] = picks[combination, earlier]
                    picks[extended, slot], chances[extended] = way, chances[combination] * option_chances[way]
            count = _thin(picks, chances, count * ways) if count * ways > MAX_OUTCOMES else count * ways
        first, present = starts[row], objects[state]
        for combination in range(count):
            chance[first + combination] = chances[combination]
        for slot in range(slots):
            for combination in range(count):
                outcome, pick = np.uint64(first + combination), np.uint64(picks[combination, slot])
                next_x, next_y, place = options[slot, pick, X], options[slot, pick, Y], options[slot, pick, PLACE]
                if slot >= present:
                    next_x = next_y = place = np.int8(0)
                elif place == HELD and slot:
                    next_x, next_y = after[outcome, 0, X], after[outcome, 0, Y]
                after[outcome, slot, X], after[outcome, slot, Y], after[outcome, slot, PLACE] = next_x, next_y, place
        starts[row + 1] = starts[row] + count
    return starts, after[: starts[-1]], chance[: starts[-1]]
