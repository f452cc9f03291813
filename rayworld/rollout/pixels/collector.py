"""Playing several games side by side with the learner's latest policy."""

import math

import numpy as np
import torch

from rayworld.data.recordings import Recording, best_recording
from rayworld.dreamer.guide import Guide
from rayworld.dreamer.jobs import Briefing, Experience
from rayworld.dreamer.networks import Networks
from rayworld.dreamer.policy import Policy
from rayworld.rollout.pixels.jobs import PlayJob
from rayworld.rollout.pixels.seat import SEEDS, Seat, choose
from rayworld.rollout.pixels.starts import Starts


class Collector:
    def __init__(self, job: PlayJob) -> None:
        torch.set_num_threads(1)
        learner, games = job.learner, job.collect.games
        self._settings, self._rng = job.collect, np.random.default_rng([learner.seed, *job.stream])
        self._networks = Networks(learner.model, image=learner.image, actions=learner.actions)
        self._policy = Policy(self._networks, games, greedy=False, rng=self._rng)
        seeds = self._rng.integers(SEEDS, size=games).tolist()
        self._seats = [Seat(job.env, job.game, side=learner.model.side, seed=seed) for seed in seeds]
        # The first so many seats start on the best trajectory. The others say how well the policy does.
        self._placed = min(math.ceil(games * job.collect.starts), games - 1)
        if self._placed:
            assert learner.archive and learner.guide
            best = best_recording(learner.archive)
            self._starts = Starts(job.env, best, Guide.read(learner.guide), job.collect.stay)

    def play(self, briefing: Briefing | None, steps: int, *, flush: bool = False) -> Experience:
        """Take exactly `steps` steps, at random if there is no briefing. `flush` hands over unfinished episodes too."""
        if briefing:
            self._networks.load(briefing.weights, for_acting=True)
        experience, left = Experience(steps, [], []), steps
        while left := left - self._begin_episodes(briefing.score if briefing else 0.0, left):
            lanes = list(range(min(left, len(self._seats))))
            if briefing:
                actions = choose(self._policy, self._seats, lanes)
            else:
                actions = self._rng.integers(self._networks.actions, size=len(lanes)).tolist()
            for lane, action in zip(lanes, actions, strict=True):
                self._step(lane, action, experience)
            left -= len(lanes)
        if flush:
            experience.recordings.extend(self._unfinished())
        return experience

    def _begin_episodes(self, score: float, most_steps: int) -> int:
        """Returns the steps that it took."""
        taken = 0
        for lane, seat in enumerate(self._seats):
            if seat.is_over and lane >= self._placed:
                seat.deal(self._rng)
            elif seat.is_over and taken < most_steps:
                taken += self._starts.place(seat, score, most_steps - taken, self._rng)
        return taken

    def _step(self, lane: int, action: int, experience: Experience) -> None:
        seat = self._seats[lane]
        seat.step(action)
        if lane < self._placed:
            seat.is_over |= self._starts.is_spent(seat, self._rng)
        elif seat.is_over:
            experience.returns.append(seat.score)
        if seat.is_over or seat.recorded_steps >= self._settings.piece:
            experience.recordings.append(seat.take_recording())

    def _unfinished(self) -> list[Recording]:
        return [seat.take_recording() for seat in self._seats if not seat.is_over and seat.recorded_steps]
