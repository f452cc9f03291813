"""Rollout actors and a learner in a pipeline: the next round is played while the last is learned from.

A round's weights are those of two rounds before, so a run does not depend on how fast its actors are.
"""

import dataclasses
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import ray
from ray.actor import ActorHandle

from rayworld.dreamer.jobs import Briefing, Experience, Status
from rayworld.rollout.pixels.jobs import PlayJob
from rayworld.runtime.actors import Actor, Learner
from rayworld.runtime.stages import DEATH, MAX_DEATHS, Crew, answer, gave_up

ROUNDS_AHEAD = 2


class CollectorActor(Actor):
    """A rollout actor that keeps its games between calls."""

    def start(self, job: PlayJob) -> None:
        self._collector = job.start()

    def play(self, briefing: Briefing | None, steps: int, flush: bool) -> Experience:
        return self._collector.play(briefing, steps, flush=flush)


class _Post:
    """A player's place in the crew. When its actor dies, another takes over the rounds that were asked of it."""

    def __init__(self, crew: Crew, job: PlayJob, cpus: float, learner: ActorHandle) -> None:
        self._crew, self._job, self._cpus, self._learner = crew, job, cpus, learner
        self._orders: deque[tuple[Any, ...]] = deque()
        self._calls: deque[ray.ObjectRef] = deque()
        self._starting: list[ray.ObjectRef] = []
        self._hire()

    def _hire(self) -> None:
        self._job = dataclasses.replace(self._job, stream=(*self._job.stream, 1))
        self._actor = self._crew.hire(CollectorActor, "player", num_cpus=self._cpus)
        self._starting = [self._actor.check.remote(self._crew.site), self._actor.start.remote(self._job)]
        self._calls = deque(self._actor.play.remote(*orders) for orders in self._orders)

    def ask(self, briefing: ray.ObjectRef | None, steps: int, flush: bool) -> None:
        self._orders.append((briefing, steps, flush))
        self._calls.append(self._actor.play.remote(briefing, steps, flush))

    def take(self) -> Experience:
        deaths = 0
        while True:
            try:
                while self._starting:
                    call = self._starting.pop(0)
                    answer(self._crew.first_of([call], "1 CPU" if self._starting else ""))
                experience: Experience = answer(self._calls.popleft())
                self._orders.popleft()
                return experience
            except DEATH as error:
                answer(self._learner.ping.remote())  # Its death also ends the calls that wait for its weights.
                if (deaths := deaths + 1) >= MAX_DEATHS:
                    raise gave_up("train", error) from None
                self.dismiss()
                self._hire()

    def dismiss(self) -> None:
        ray.kill(self._actor)


def dream(crew: Crew, play: PlayJob) -> Iterator[tuple[int, Status]]:
    """Until the weights are written. When the learner dies, all start again from its checkpoint."""
    return crew.persist("train", lambda: ((each.steps + each.updates, each) for each in _attempt(crew, play)))


def _attempt(crew: Crew, play: PlayJob) -> Iterator[Status]:
    job, count = dataclasses.replace(play.learner, gpu=crew.gpu > 0), play.collect.actors
    own_cores = min(job.train.threads, crew.cores - 1)  # Where cores are few, the actors share them.
    cpus = min(int(1_000 * (crew.cores - own_cores) / count) / 1_000, 1)
    with ExitStack() as stack:
        learner = stack.enter_context(crew.resident(Learner, job, cpus=own_cores, gpu=crew.gpu))
        yield (status := answer(learner.learn.remote([])))
        posts = []
        for index in range(count if status.steps < job.steps else 0):
            posts.append(_Post(crew, dataclasses.replace(play, stream=(index, status.steps)), cpus, learner))
            stack.callback(posts[-1].dismiss)

        prefill = _rounds(learner, posts, job.prefill_steps - status.steps, play.collect.round, at_random=True)
        for status in prefill:
            yield status
        while status.updates < job.updates_by(status.steps):
            yield (status := answer(learner.learn.remote([])))
        yield from _rounds(learner, posts, job.steps - status.steps, play.collect.round, at_random=False)
        answer(learner.finish.remote())


def _rounds(
    learner: ActorHandle, posts: Sequence[_Post], steps: int, each: int, *, at_random: bool
) -> Iterator[Status]:
    """Play and learn from exactly so many steps."""
    asked, lessons = 0, deque[ray.ObjectRef]()
    while steps > 0 or asked:
        briefing = None if at_random or steps <= 0 else learner.briefing.remote()
        while steps > 0 and asked < ROUNDS_AHEAD:
            size = min(steps, each * len(posts))
            steps, asked = steps - size, asked + 1
            for index, post in enumerate(posts):
                post.ask(briefing, (size + index) // len(posts), flush=not steps)
        lessons.append(learner.learn.remote([post.take() for post in posts]))
        asked -= 1
        if len(lessons) > 1:
            yield answer(lessons.popleft())
    yield from map(answer, lessons)
