"""Explorer actors around one archive actor, with a learner if they return by policy."""

import dataclasses
import time
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import ray
from ray.actor import ActorHandle

from rayworld.explore.jobs import ExploreJob, PolicyJob
from rayworld.runtime.actors import Actor, Learner, Site
from rayworld.runtime.stages import DEATH, MAX_DEATHS, PATIENCE_SECONDS, Crew, answer, gave_up

if TYPE_CHECKING:
    from rayworld.explore.keeper import Status
    from rayworld.explore.messages import Orders, Report

STATUS_SECONDS = 2.0
MOST_POLICY_EXPLORERS = 8
"""One learner cannot keep up with more."""
_CORES_TO_SPARE_ONE = 8  # With fewer, the archive and the learner share the explorers' cores.


class Archive(Actor):
    def start(self, job: ExploreJob) -> None:
        self._keeper = job.start()

    def exchange(self, explorer: str, report: "Report | None") -> "Orders | None":
        return self._keeper.exchange(explorer, report)

    def dismiss(self, explorer: str) -> None:
        self._keeper.dismiss(explorer)

    def status(self) -> "Status":
        return self._keeper.status()

    def finish(self) -> dict[str, Any]:
        return self._keeper.finish()


class Explorer(Actor):
    def explore(
        self, site: Site, job: ExploreJob, name: str, archive: ActorHandle, learner: ActorHandle | None
    ) -> None:
        """The next orders are always on their way while the current ones are followed."""
        from rayworld.explore import explorer  # Deferred: those who only hand out jobs need no emulator.

        site.check()
        walker = explorer.Explorer(job.settings)
        asked = deque(archive.exchange.remote(name, None) for _ in range(2))
        lesson: ray.ObjectRef | None = None
        while asked:
            began = time.monotonic()
            if learner and (navigator := walker.navigator):
                navigator.study(answer(lesson or learner.learn.remote(navigator.take_experience())))
                lesson = learner.learn.remote(navigator.take_experience())
            if orders := answer(asked.popleft()):
                waited, report = time.monotonic() - began, walker.follow(orders)
                report = report._replace(tally=report.tally._replace(waited_seconds=waited))
                asked.append(archive.exchange.remote(name, report))


def explore(crew: Crew, job: ExploreJob, policy: PolicyJob | None) -> Iterator[tuple[int, "Status | dict[str, Any]"]]:
    """The steps so far with each status, and at last with what was found.

    A dead explorer is replaced. When the archive or the learner dies, all start again from the snapshots.
    """
    return crew.persist("explore", lambda: _attempt(crew, job, policy))


def _attempt(crew: Crew, job: ExploreJob, policy: PolicyJob | None) -> Iterator[tuple[int, Any]]:
    own_core = int(crew.cores >= _CORES_TO_SPARE_ONE)
    count = min(crew.cores - 2 * own_core, MOST_POLICY_EXPLORERS) if policy else crew.cores - own_core
    calls: dict[ray.ObjectRef, tuple[ActorHandle, str]] = {}
    with ExitStack() as stack:
        archive = stack.enter_context(crew.resident(Archive, dataclasses.replace(job, explorers=count), cpus=own_core))
        learner = None
        if policy:
            policy = dataclasses.replace(policy, gpu=crew.gpu > 0)
            learner = stack.enter_context(crew.resident(Learner, policy, cpus=own_core, gpu=crew.gpu))

        def hire() -> None:
            actor, name = crew.hire(Explorer, "explorer", num_cpus=1), uuid.uuid4().hex
            stack.callback(ray.kill, actor)
            calls[actor.explore.options(name="explore").remote(crew.site, job, name, archive, learner)] = actor, name

        for _ in range(count):
            hire()
        status, deaths, advanced_at = answer(archive.status.remote()), 0, time.monotonic()
        while status.steps < job.settings.steps:
            ended = ray.wait(list(calls), timeout=STATUS_SECONDS)[0]
            # Asked first, because their deaths also end the explorers' calls.
            before, status = status, answer(archive.status.remote())
            if learner:
                answer(learner.ping.remote())
            if status.steps > before.steps:
                deaths, advanced_at = 0, time.monotonic()
                yield status.steps, status
            elif time.monotonic() > advanced_at + 2 * PATIENCE_SECONDS:
                crew.tell.waiting_for("an explorer's first report, or 1 CPU for it")
                advanced_at = time.monotonic()
            for call in ended:
                actor, name = calls.pop(call)
                try:
                    answer(call)
                except DEATH as error:
                    if (deaths := deaths + 1) >= MAX_DEATHS * count:
                        raise gave_up("explore", error) from None
                    answer(archive.dismiss.remote(name))
                    hire()
                ray.kill(actor)
        found = answer(archive.finish.remote()) | (answer(learner.finish.remote()) if learner else {})
    yield status.steps, found
