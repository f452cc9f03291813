"""A learning curve: the returns of training episodes against the steps taken, in bounded memory."""

from collections.abc import Sequence
from typing import Self

from rayworld.data.storage import Location

VERSION = 1
POINTS = 500
EPISODES_A_MEAN = 10


class ReturnCurve:
    """A point holds the steps at which it closed, its episodes, and the sum of their returns.

    Points close ever further apart, so their number grows with the logarithm of the steps.
    """

    def __init__(self, points: Sequence[Sequence[float]] = ()) -> None:
        self.points = [list(point) for point in points]

    @classmethod
    def read(cls, file: Location) -> Self:
        return cls(file.read_json(version=VERSION)["points"])

    def write(self, file: Location) -> None:
        file.write_json({"points": self.points}, version=VERSION)

    def add(self, steps: int, returns: Sequence[float]) -> None:
        if not returns:
            return
        if not self.points or self._is_closed():
            self.points.append([0, 0, 0.0])
        _, episodes, total = self.points[-1]
        self.points[-1] = [steps, episodes + len(returns), total + sum(returns)]

    def _is_closed(self) -> bool:
        (steps, episodes, _), before = self.points[-1], self.points[-2][0] if len(self.points) > 1 else 0
        return episodes >= EPISODES_A_MEAN and steps - before >= steps / POINTS

    def means(self) -> list[tuple[float, float]]:
        """The steps and the mean return of each point that has enough episodes."""
        return [(steps, total / episodes) for steps, episodes, total in self.points if episodes >= EPISODES_A_MEAN]

    def latest(self) -> dict[str, float]:
        recent = self.points[-2:]
        return {"return": sum(point[2] for point in recent) / sum(point[1] for point in recent)} if recent else {}

    def steps_to(self, score: float) -> int | None:
        return next((int(steps) for steps, mean in self.means() if mean >= score), None)
