"""A turn of RTFM. The env, the collectors, the oracle and the solver all call these kernels.

A state is one integer: a 12-bit cell for each of the five pieces, then the piece that the agent holds.
Cell 0 lies in the wall and stands for a piece that is not on the floor.
"""

import numpy as np
from numpy.typing import NDArray

from rayworld.base.kernel import kernel
from rayworld.base.keys import fork, uniform
from rayworld.data.scene import ABSENT, HELD, ON_FLOOR, Poses
from rayworld.envs.rtfm.spec import ACTIONS

AGENT, TARGET, DISTRACTOR, GOOD_ITEM, BAD_ITEM = range(5)
PIECES = 5
NOWHERE = 0

STAY, UP, DOWN, LEFT, RIGHT = range(5)
MAX_TURNS = 1_000
SIGHT = 5
CHASE_CHANCE = 0.6

_ROW = 64
_CELL_BITS = 12
_CELL_MASK = (1 << _CELL_BITS) - 1
_HELD_SLOT = PIECES
_SHIFTS = (0, -_ROW, _ROW, -1, 1)

States = NDArray[np.int64]


@kernel
def cell_at(x: int, y: int) -> int:
    return y * _ROW + x


@kernel
def cell_of(state: int, piece: int) -> int:
    return (state >> (_CELL_BITS * piece)) & _CELL_MASK


@kernel
def put(state: int, piece: int, cell: int) -> int:
    return state & ~(_CELL_MASK << (_CELL_BITS * piece)) | (cell << (_CELL_BITS * piece))


@kernel
def held_piece(state: int) -> int:
    return cell_of(state, _HELD_SLOT)


@kernel
def hold(state: int, item: int) -> int:
    return put(put(state, item, NOWHERE), _HELD_SLOT, item)


@kernel
def valid_moves(cell: int, size: int) -> int:
    """One bit for each move that does not run into the wall."""
    x, y = cell & (_ROW - 1), cell // _ROW
    return 1 | (y > 1) << UP | (y < size - 2) << DOWN | (x > 1) << LEFT | (x < size - 2) << RIGHT


@kernel
def count_moves(moves: int) -> int:
    return (moves & 1) + (moves >> 1 & 1) + (moves >> 2 & 1) + (moves >> 3 & 1) + (moves >> 4 & 1)


@kernel
def move_agent(state: int, action: int, size: int) -> int:
    cell = cell_of(state, AGENT)
    if valid_moves(cell, size) >> action & 1:
        cell += _SHIFTS[action]
    state = put(state, AGENT, cell)
    if cell_of(state, GOOD_ITEM) == cell:
        return hold(state, GOOD_ITEM)
    if cell_of(state, BAD_ITEM) == cell:
        return hold(state, BAD_ITEM)
    return state


@kernel
def monster_chances(monster: int, agent_before: int, agent_after: int, size: int) -> tuple[float, ...]:
    """The probability of each of a monster's five moves."""
    if monster in (NOWHERE, agent_after):
        return (1.0, 0.0, 0.0, 0.0, 0.0)
    dx, dy = (agent_before & (_ROW - 1)) - (monster & (_ROW - 1)), agent_before // _ROW - monster // _ROW
    valid = valid_moves(monster, size)
    closer = (dy < 0) << UP | (dy > 0) << DOWN | (dx < 0) << LEFT | (dx > 0) << RIGHT
    chase = CHASE_CHANCE if closer and dx * dx + dy * dy <= SIGHT * SIGHT else 0.0
    each_closer, each_valid = chase / max(count_moves(closer), 1), (1 - chase) / count_moves(valid)
    return (
        each_valid,
        each_valid * (valid >> UP & 1) + each_closer * (closer >> UP & 1),
        each_valid * (valid >> DOWN & 1) + each_closer * (closer >> DOWN & 1),
        each_valid * (valid >> LEFT & 1) + each_closer * (closer >> LEFT & 1),
        each_valid * (valid >> RIGHT & 1) + each_closer * (closer >> RIGHT & 1),
    )


@kernel
def move_monster(state: int, monster: int, move: int) -> int:
    return state + (_SHIFTS[move] << (_CELL_BITS * monster))


@kernel
def judge(state: int) -> int:
    """The reward for arriving in a state. Any reward but 0 ends the episode."""
    agent = cell_of(state, AGENT)
    if cell_of(state, DISTRACTOR) == agent:
        return -1
    if cell_of(state, TARGET) == agent:
        return 1 if held_piece(state) == GOOD_ITEM else -1
    return 0


@kernel
def judge_each(states: States) -> NDArray[np.float32]:
    rewards = np.empty(len(states), np.float32)
    for row in range(len(states)):
        rewards[row] = judge(states[row])
    return rewards


@kernel
def step(state: int, action: int, size: int, key: int) -> int:
    after = move_agent(state, action, size)
    for monster in range(TARGET, DISTRACTOR + 1):
        chances = monster_chances(cell_of(state, monster), cell_of(state, AGENT), cell_of(after, AGENT), size)
        # Staying takes the remainder, so rounding can never choose a move into the wall.
        draw = uniform(fork(key, monster))
        for move in range(UP, ACTIONS):
            draw -= chances[move]
            if draw < 0:
                after = move_monster(after, monster, move)
                break
    return after


@kernel
def step_each(
    states: States, actions: NDArray[np.int64], size: int, keys: NDArray[np.int64]
) -> tuple[States, NDArray[np.float32]]:
    after = np.empty(len(states), np.int64)
    for row in range(len(states)):
        after[row] = step(states[row], actions[row], size, keys[row])
    return after, judge_each(after)


@kernel
def outcomes(state: int, action: int, size: int) -> list[tuple[int, float]]:
    """Every state that can follow, with its probability."""
    after = move_agent(state, action, size)
    agent_before, agent_after = cell_of(state, AGENT), cell_of(after, AGENT)
    target = monster_chances(cell_of(state, TARGET), agent_before, agent_after, size)
    distractor = monster_chances(cell_of(state, DISTRACTOR), agent_before, agent_after, size)
    return [
        (move_monster(move_monster(after, TARGET, first), DISTRACTOR, second), target[first] * distractor[second])
        for first in range(ACTIONS)
        for second in range(ACTIONS)
        if target[first] * distractor[second] > 0
    ]


@kernel
def poses_of(states: States, pieces: NDArray[np.int8]) -> Poses:  # [B], [B, N] -> [B, N, 3]
    """What an agent sees of each state, with the pieces in the given order."""
    poses = np.zeros((len(states), pieces.shape[1], 3), np.int8)
    for row in range(len(states)):
        for slot in range(pieces.shape[1]):
            piece = pieces[row, slot]
            held = piece != AGENT and piece == held_piece(states[row])
            cell = cell_of(states[row], AGENT if held else piece)
            poses[row, slot, 0], poses[row, slot, 1] = cell & (_ROW - 1), cell // _ROW
            poses[row, slot, 2] = HELD if held else ABSENT if cell == NOWHERE else ON_FLOOR
    return poses


@kernel
def states_of(poses: Poses, pieces: NDArray[np.int8]) -> States:
    """The inverse of `poses_of`."""
    states = np.zeros(len(poses), np.int64)
    for row in range(len(poses)):
        for slot in range(pieces.shape[1]):
            x, y, place = poses[row, slot]
            if place == HELD:
                states[row] = hold(states[row], pieces[row, slot])
            elif place == ON_FLOOR:
                states[row] = put(states[row], pieces[row, slot], cell_at(x, y))
    return states
