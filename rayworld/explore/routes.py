"""Following a stored trajectory from mark to mark, and what that is worth."""

import numpy as np
from numpy.typing import NDArray

MARK_REWARD, ARRIVAL_REWARD, GAME_REWARD_LIMIT = 1.0, 3.0, 2.0


def stays(marks: list[int]) -> list[range]:
    """A trajectory without its loops: for each mark that remains, the indices of the last stay there."""
    last = {mark: index for index, mark in enumerate(marks)}
    kept, index = [], 0
    while index < len(marks):
        begin = end = last[marks[index]]
        while begin > index and marks[begin - 1] == marks[end]:
            begin -= 1
        kept.append(range(begin, end + 1))
        index = end + 1
    return kept


class Route:
    """The goal is the next mark, and reaching any later one counts too. `marks` begins with the start's own."""

    def __init__(self, marks: list[int]) -> None:
        self._stays = stays(marks)
        self._marks = [marks[stay[0]] for stay in self._stays]
        self._places = {mark: place for place, mark in enumerate(self._marks)}
        self._place = self._spent = 0

    @property
    def has_arrived(self) -> bool:
        return self._place == len(self._marks) - 1

    @property
    def goal(self) -> int:
        return self._marks[self._place + 1]

    @property
    def overdue(self) -> int:
        """The steps spent on this goal beyond those that the trajectory needed."""
        return max(self._spent - len(self._stays[self._place]), 0)

    def advance(self, mark: int, game_reward: float) -> float:
        """Take a step that reached this mark, and return its reward."""
        reward = min(max(game_reward, -GAME_REWARD_LIMIT), GAME_REWARD_LIMIT)
        self._spent += 1
        if self._places.get(mark, 0) > self._place:
            self._place, self._spent = self._places[mark], 0
            reward += ARRIVAL_REWARD if self.has_arrived else MARK_REWARD
        return reward


def advantages(
    rewards: NDArray[np.float32],  # [T], after which the episode is over
    values: NDArray[np.float32],  # [T], of the states in which the steps were taken
    discount: float,
    mixing: float,
) -> NDArray[np.float32]:
    """Generalised advantage estimation (Schulman et al., 2016): A[t] = δ[t] + discount × mixing × A[t + 1]."""
    estimates = rewards + discount * np.append(values[1:], np.float32(0)) - values
    for step in reversed(range(len(estimates) - 1)):
        estimates[step] += discount * mixing * estimates[step + 1]
    return estimates
