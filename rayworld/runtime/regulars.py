"""Actors that a Reader run keeps through its stages, since a new one spends seconds on imports and kernels."""

from collections.abc import Callable

import ray
from ray.actor import ActorHandle

_START_SECONDS = 5.0
Chore = Callable[[], None]
"""Work that saves a later step some time. If it fails, that step does it, and reports the cause."""


class Regulars(list[ActorHandle]):
    """None, one or a pair. The first is the learner."""

    def __init__(self, hire: Callable[[], ActorHandle] | None = None, count: int = 0) -> None:
        super().__init__(hire() for _ in range(count) if hire)
        self._hire = hire

    def replace(self, dead: ActorHandle) -> ActorHandle:
        assert self._hire
        ray.kill(dead)
        self.remove(dead)
        self.append(self._hire())
        return self[-1]

    def let_go(self, *, keeping: int) -> None:
        while len(self) > keeping:
            ray.kill(self.pop())

    def has_spare_core(self) -> bool:
        """Whether a second one holds a core. One that still waits for it is let go, or it could take another run's."""
        if len(self) > 1 and not ray.wait([self[1].ping.remote()], timeout=_START_SECONDS)[0]:
            self.let_go(keeping=1)
        return len(self) > 1

    def share(self, first: Chore | None = None, second: Chore | None = None, *, waits: bool = False) -> None:
        """Hand a pair these chores. One alone has no time to spare, and gets none."""
        chores = zip(self, (first, second), strict=True) if len(self) > 1 else ()
        calls: list[ray.ObjectRef] = [actor.do.remote(chore) for actor, chore in chores if chore]
        if calls and waits:
            ray.wait(calls, num_returns=len(calls))
