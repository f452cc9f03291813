"""Running a stage on actors, which are replaced when they die."""

import functools
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import ray
from ray.actor import ActorHandle
from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

from rayworld.base.errors import RayworldError
from rayworld.reader.jobs import TrainJob
from rayworld.report.curves import Reporter
from rayworld.report.progress import Display
from rayworld.rollout.jobs import Job
from rayworld.runtime.actors import Learner, Regular, Rollout, Site
from rayworld.runtime.cluster import Capacity
from rayworld.runtime.impala_jobs import ImpalaJob
from rayworld.runtime.regulars import Regulars

MAX_DEATHS = 8
"""An actor may die this often on one piece of work before the run fails."""
PATIENCE_SECONDS = 15.0
News = TypeVar("News")
DEATH = (RayActorError, OutOfMemoryError)
_NOT_SPOT = {"ray.io/market-type": "!spot"}


@dataclass(frozen=True, kw_only=True)
class Crew:
    """Hires actors for one run."""

    name: str
    site: Site
    capacity: Capacity
    peers: int  # Runs, this one included, that share the cores.
    gpu: float  # For a learner.
    tell: Reporter
    regulars: Regulars = field(default_factory=Regulars)

    @property
    def cores(self) -> int:
        return max(self.capacity.cores() // self.peers, 1)

    def hire(self, role: type, label: str, **resources: Any) -> ActorHandle:
        # "DEFAULT" takes it out of the trial's placement group, which holds no cores.
        options = {"name": f"{self.name} {label} {uuid.uuid4().hex[:6]}", **resources}
        actor: Any = ray.remote(role).options(scheduling_strategy="DEFAULT", **options).remote()
        return actor

    @contextmanager
    def retaining(self, most: int) -> Iterator["Crew"]:
        """With regulars, unless on a cluster, which has other uses for a waiting core and other nodes for learners."""
        count = min(self.cores, most) if self.capacity.is_private and not self.gpu else 0
        regulars = Regulars(functools.partial(self.hire, Regular, "regular", num_cpus=1), count)
        try:
            yield replace(self, regulars=regulars)
        finally:
            regulars.let_go(keeping=0)

    def _dismiss(self, actor: ActorHandle) -> None:
        if actor not in self.regulars:
            ray.kill(actor)

    def rollouts(self, stage: str, jobs: Sequence[Job]) -> Iterator[tuple[int, Any]]:
        """Each job's index and result, as they finish. Only an actor that has started is given work."""
        queue, deaths = deque(range(len(jobs))), Counter[int | None]()
        calls: dict[ray.ObjectRef, tuple[ActorHandle, int | None]] = {}

        def enlist(regular: ActorHandle | None = None) -> None:
            actor = regular or self.hire(Rollout, stage, num_cpus=1)
            calls[actor.check.remote(self.site)] = actor, None

        def working() -> bool:
            return any(index is not None for _, index in calls.values())

        try:
            for regular in self.regulars:
                enlist(regular)
            for _ in range(len(calls), min(len(jobs), self.cores)):
                enlist()
            hired = len(calls)
            while queue or working():
                call = self.first_of(list(calls), "" if working() else "1 CPU")
                actor, index = calls.pop(call)
                try:
                    result = answer(call)
                except DEATH as error:
                    self._dismiss(actor)
                    deaths[index] += 1
                    if deaths[index] >= MAX_DEATHS * (hired if index is None else 1):
                        raise gave_up(stage, error) from None
                    queue.extendleft([] if index is None else [index])
                    enlist(self.regulars.replace(actor) if actor in self.regulars else None)
                    continue
                if queue:
                    following = queue.popleft()
                    task = f"{stage} {following + 1}/{len(jobs)}"
                    calls[actor.run.options(name=task).remote(jobs[following])] = actor, following
                else:
                    self._dismiss(actor)
                if index is not None:
                    yield index, result
        finally:
            for actor, _ in calls.values():
                self._dismiss(actor)

    def train(self, job: TrainJob | ImpalaJob) -> Iterator[tuple[int, dict[str, float]]]:
        """How far it is, and the latest losses, until the job is done. A new learner starts from the checkpoint."""

        def attempt() -> Iterator[tuple[int, dict[str, float]]]:
            with self._learner(job) as learner:
                updates = 0
                while updates < job.until:
                    task = f"train {updates}/{job.until}"
                    updates, losses = answer(learner.advance.options(name=task).remote())
                    yield updates, losses

        return self.persist("train", attempt)

    @contextmanager
    def _learner(self, job: TrainJob | ImpalaJob) -> Iterator[ActorHandle]:
        if not self.regulars:
            with self.resident(Learner, job, cpus=job.train.threads, gpu=self.gpu) as learner:
                yield learner
            return
        try:
            yield self._started(self.regulars[0], job, "1 CPU, or for its kernels to compile")
        except DEATH:
            self.regulars.replace(self.regulars[0])
            raise
        self.regulars[0].forget.remote()

    def persist(self, stage: str, attempt: Callable[[], Iterator[tuple[int, News]]]) -> Iterator[tuple[int, News]]:
        """Try again whenever an actor dies, for as long as the attempts get further."""
        furthest = deaths = 0
        while True:
            try:
                for done, news in attempt():
                    if done > furthest:
                        furthest, deaths = done, 0
                    yield done, news
                return
            except DEATH as error:
                deaths += 1
                if deaths >= MAX_DEATHS:
                    raise gave_up(stage, error) from None

    @contextmanager
    def resident(self, role: type, job: object, *, cpus: int, gpu: float = 0) -> Iterator[ActorHandle]:
        """An actor that holds state, and has started on its job."""
        actor = self.hire(role, role.__name__.lower(), num_cpus=cpus, num_gpus=gpu, label_selector=_NOT_SPOT)
        try:
            needs = f"{cpus} CPU" + (f" and {gpu:g} GPU" if gpu else "") + " on a node that is not spot"
            yield self._started(actor, job, needs)
        finally:
            ray.kill(actor)

    def _started(self, actor: ActorHandle, job: object, needs: str) -> ActorHandle:
        answer(self.first_of([actor.check.remote(self.site)], needs))
        answer(actor.start.options(name="load data").remote(job))
        return actor

    def first_of(self, calls: list[ray.ObjectRef], needs: str) -> ray.ObjectRef:
        while not (ready := ray.wait(calls, timeout=PATIENCE_SECONDS)[0]):
            if needs:
                self.tell.waiting_for(needs)
        return ready[0]


@contextmanager
def whole_crew(name: str, site: Site, capacity: Capacity, display: Display) -> Iterator[Crew]:
    """For work that several runs share, which is done before any of them and with every core."""
    tell = Reporter(site.study, name, functools.partial(display.show, name))
    yield Crew(name=name, site=site, capacity=capacity, peers=1, gpu=0, tell=tell)
    display.close(name)


def answer(call: ray.ObjectRef) -> Any:
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, RayworldError):
            raise error.cause from None
        raise


def gave_up(stage: str, error: Exception) -> RayworldError:
    return RayworldError(f"actors keep dying in the stage {stage!r}; Ray's account of the last: {error}")
