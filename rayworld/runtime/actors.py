"""The actors that all pipelines share. They only carry jobs; what they run knows nothing of Ray."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rayworld.base.errors import RayworldError
from rayworld.base.fingerprint import code_fingerprint
from rayworld.data.storage import Location
from rayworld.data.study import RESULTS
from rayworld.dreamer.jobs import Briefing, DreamJob
from rayworld.explore.jobs import PolicyJob
from rayworld.reader.jobs import TrainJob
from rayworld.rollout.jobs import Job
from rayworld.runtime.impala_jobs import ImpalaJob


@dataclass(frozen=True)
class Site:
    """What the driver expects of every node, those that join later included."""

    study: Location
    code: str

    def check(self) -> None:
        if code_fingerprint() != self.code:
            raise RayworldError("a node has other rayworld code than the driver; install the same version on all")
        if not (self.study / RESULTS).exists():
            raise RayworldError(f"a node cannot see {self.study}; use s3:// or a folder that every node mounts")


class Actor:
    def check(self, site: Site) -> None:
        site.check()

    def ping(self) -> None:
        """Answers for as long as the actor lives."""


class Rollout(Actor):
    """Holds no state, so any job can go to any actor, again if need be."""

    def run(self, job: Job) -> Any:
        from rayworld.rollout import worker  # Deferred: those who only hand out jobs need no numba.

        return worker.run(job)


class Learner(Actor):
    """A `TrainJob` or an `ImpalaJob` advances by itself, and the other jobs learn from what they are sent."""

    def start(self, job: TrainJob | ImpalaJob | PolicyJob | DreamJob) -> None:
        self._training: Any = job.start()

    def learn(self, experience: Any) -> Any:
        return self._training.learn(experience)

    def briefing(self) -> Briefing:
        return self._training.briefing()

    def finish(self) -> dict[str, Any]:
        return self._training.finish()

    def advance(self) -> tuple[int, dict[str, float]]:
        return self._training.advance()


class Regular(Rollout, Learner):
    """Serves a Reader run in every stage."""

    def do(self, chore: Callable[[], None]) -> None:
        chore()

    def forget(self) -> None:
        self._training = None
