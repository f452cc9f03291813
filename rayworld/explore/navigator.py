"""An explorer's side of returning by policy: steering along a route, and keeping samples for the learner."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from rayworld.data.image_kernels import shrink
from rayworld.data.images import Image
from rayworld.data.torch_state import load_arrays
from rayworld.explore.policy import PLACE, SAMPLE, SIDE, ReturnPolicy
from rayworld.explore.routes import Route, advantages, stays
from rayworld.explore.settings import ExploreSettings
from rayworld.explore.tree import Rows
from rayworld.explore.walk import Senses, Walk, mark_of

_MIXING = 0.8
_HEAT = 2.0  # By the time that a return is given up, its logits are divided by 1 plus the square of this.


class Experience(NamedTuple):
    returns: Rows  # Of SAMPLE.
    demonstrations: Rows
    places: Rows  # Of PLACE, newly seen.
    rounds_known: int
    places_known: int


class Lesson(NamedTuple):
    """What the learner has that the explorer lacks."""

    rounds: int
    weights: Mapping[str, NDArray[Any]] | None
    places: Rows
    places_known: int


class Navigator:
    def __init__(self, settings: ExploreSettings, actions: int) -> None:
        torch.set_num_threads(1)
        self._settings, self._policy = settings.policy, ReturnPolicy(actions, settings.policy.width)
        self._views: list[NDArray[np.uint8]] = []
        self._returns: list[Rows] = []
        self._demonstrations: list[Rows] = []
        self._atlas: dict[int, NDArray[np.uint8]] = {}
        self._new_marks: list[int] = []
        self._known = (-1, 0)

    def study(self, lesson: Lesson) -> None:
        if lesson.weights:
            load_arrays(self._policy, lesson.weights)
        self._atlas.update(zip(lesson.places["mark"].tolist(), lesson.places["view"].copy(), strict=True))
        self._known = lesson.rounds, lesson.places_known

    def take_experience(self) -> Experience:
        returns, shown = (
            np.concatenate([np.zeros(0, SAMPLE), *each]) for each in (self._returns, self._demonstrations)
        )
        places = np.array([(mark, self._atlas[mark]) for mark in self._new_marks], PLACE)
        self._returns, self._demonstrations, self._new_marks = [], [], []
        return Experience(returns, shown, places, *self._known)

    def see(self, frame: Image) -> None:
        """Must be given every frame of a walk."""
        small, view = shrink(frame, SIDE, SIDE), np.zeros((SIDE, SIDE), np.uint8)
        weights = np.arange(1.0, small.shape[2] + 1)  # Unequal, or red would look like blue.
        view[: small.shape[0], : small.shape[1]] = small @ (weights / weights.sum())
        self._views.append(view)

    @torch.inference_mode()
    def steer(self, walk: Walk, senses: Senses, marks: NDArray[np.int64], rng: np.random.Generator) -> bool:
        """From a reset, follow the marks. Returns whether the last was reached."""
        self._views.clear()
        self._first_mark = mark_of(senses.keys_of(senses.game.frame()), 0.0)
        route, patience, steps = Route([self._first_mark, *marks.tolist()]), self._settings.patience, []
        while not (route.has_arrived or walk.is_over or route.overdue > patience):
            inputs = self._inputs(walk, len(walk.steps), route.goal)
            logits, value = self._policy(*(torch.from_numpy(np.array([part])) for part in inputs))
            log_chances = (logits[0] / (1 + (_HEAT * route.overdue / patience) ** 2)).log_softmax(0).numpy()
            action = int(np.argmax(log_chances + rng.gumbel(size=len(log_chances))))
            walk.step(action)
            _, reward, mark = walk.steps[-1]
            steps.append((*inputs, action, log_chances[action], route.advance(mark, reward), value.item()))
        if steps:
            self._returns.append(self._valued(steps, _MIXING))
        return route.has_arrived

    def demonstrate(self, walk: Walk, until: int) -> None:
        """In hindsight, a walk that found something has followed its own route perfectly, once its loops are cut."""
        marks = [self._first_mark, *(mark for _, _, mark in walk.steps[:until])]
        for mark, view in zip(marks, self._views, strict=False):
            if mark not in self._atlas:
                self._atlas[mark] = view
                self._new_marks.append(mark)
        route, steps = Route(marks), []
        for stay in stays(marks)[:-1]:
            for index in stay:
                inputs, (action, reward, mark) = self._inputs(walk, index, route.goal), walk.steps[index]
                steps.append((*inputs, action, 0, route.advance(mark, reward), 0))
        if steps:
            self._demonstrations.append(self._valued(steps, 1.0))

    def _inputs(self, walk: Walk, done: int, goal: int) -> tuple[Any, ...]:
        last_action, _, here = walk.steps[done - 1] if done else (0, 0, self._first_mark)
        before, now = self._views[max(done - 1, 0)], self._views[done]
        return (before, now, self._atlas.get(goal, now)), (here, goal), last_action

    def _valued(self, steps: list[tuple[Any, ...]], mixing: float) -> Rows:
        """The steps come with their rewards and values in place of their advantages and targets."""
        samples = np.array(steps, SAMPLE)
        samples["advantage"] = advantages(samples["advantage"], samples["target"], self._settings.discount, mixing)
        samples["target"] += samples["advantage"]
        return samples
