"""Playing episodes from a true reset, for their returns."""

from collections.abc import Callable, Sequence

import numpy as np

from rayworld.data.images import Image
from rayworld.data.recordings import best_recording
from rayworld.data.tensors import read_tensors
from rayworld.report.pictures import animation
from rayworld.rollout.pixels.jobs import ScoreJob
from rayworld.rollout.pixels.seat import SEEDS, Seat, choose

SEATS = 8
FILM_FRAMES = 1_000
_EVALUATION = 2**31  # No stream of training's random numbers starts with this.
Chooser = Callable[[Sequence[Seat], Sequence[int]], Sequence[int | None]]
"""Actions for some of the seats. None gives an episode up."""


class _Film:
    """A long episode is sped up."""

    def __init__(self) -> None:
        self.frames: list[Image] = []
        self._stride = 1

    def shoot(self, seat: Seat) -> None:
        if seat.steps % self._stride == 0 or seat.is_over:
            self.frames.append(seat.game.picture())
        if len(self.frames) > FILM_FRAMES and not seat.is_over:
            self.frames, self._stride = self.frames[::2], 2 * self._stride


def score(job: ScoreJob) -> list[float]:
    rng = np.random.default_rng([job.seed, _EVALUATION, job.episodes.start, 1])
    count = min(SEATS, len(job.episodes)) if job.player == "policy" else 1
    seeds, (chooser, side) = rng.integers(SEEDS, size=count).tolist(), _player(job, count, rng)
    seats = [Seat(job.env, job.game, side=side, seed=seed) for seed in seeds]
    waiting, playing, returns, film = list(reversed(job.episodes)), dict[int, int](), {}, _Film()
    while waiting or playing:
        for lane, seat in enumerate(seats):
            if waiting and lane not in playing:
                playing[lane] = waiting.pop()
                seat.deal(np.random.default_rng([job.seed, _EVALUATION, playing[lane]]))
        lanes = list(playing)
        for lane, action in zip(lanes, chooser(seats, lanes), strict=True):
            seat, is_filmed = seats[lane], job.film and playing[lane] == job.episodes.start
            if is_filmed:
                film.shoot(seat)
            if action is not None:
                seat.step(action, is_recorded=False)
            if action is None or seat.is_over:
                returns[playing.pop(lane)] = seat.score
                if is_filmed:
                    film.shoot(seat)
    if job.film:
        job.film.write(animation(film.frames))
    return [returns[episode] for episode in job.episodes]


def _player(job: ScoreJob, count: int, rng: np.random.Generator) -> tuple[Chooser, int]:
    """The player, and the side of the frames that it sees, which is 0 if it sees none."""
    if job.source is None:
        return lambda seats, lanes: [int(rng.integers(seats[0].game.actions))], 0
    if job.player == "blind":
        actions = best_recording(job.source).actions[1:].tolist()
        return lambda seats, lanes: [actions[seats[0].steps] if seats[0].steps < len(actions) else None], 0

    from rayworld.dreamer.networks import Networks  # Deferred: the other players need no torch.
    from rayworld.dreamer.policy import Policy

    networks = Networks.restore(read_tensors(job.source))
    policy = Policy(networks, count, greedy=job.greedy, rng=rng)
    return lambda seats, lanes: choose(policy, seats, lanes), networks.settings.side
