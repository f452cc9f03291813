"""The original RTFM (Zhong, Rocktäschel and Grefenstette, 2020), where its package is installed, as scenes."""

import copy
import functools
import importlib
import random
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from rayworld.base.errors import InputError, require_choice
from rayworld.envs.rtfm.spec import ACTIONS, HARDEST, MOVES, PAPER_SIZE

_TASKS = {
    "two-sl": "GroupsSimpleDev",
    "two-nl-shuffle": "GroupsSimpleNLDev",
    "two-sl-groups": "GroupsDev",
    "two-nl-shuffle-groups": "GroupsNLDev",
}
_SCENERY = ("empty", "wall")
# Its defaults cut long manuals, and hide objects that share a cell.
_WHOLE_VIEW = {"max_wiki": 200, "max_placement": 5, "time_penalty": 0}


def scene_of(observation: Mapping[str, Any], words: Sequence[str]) -> dict[str, Any]:
    """From what its `Text` featurizer gives. Each length counts an end mark."""

    def text(numbers: Any, length: Any) -> str:
        return " ".join(words[number] for number in numbers[: int(length) - 1])

    arrays = {name: np.asarray(value) for name, value in observation.items()}
    names, lengths = arrays["name"], arrays["name_len"]
    things = ((text(names[at], lengths[at]), *at[:2]) for at in np.ndindex(lengths.shape))
    fields = {"manual": "wiki", "goal": "task", "inventory": "inv"}
    return {
        "size": len(names),
        **{field: text(arrays[key], arrays[f"{key}_len"][0]) for field, key in fields.items()},
        "objects": [{"name": name, "x": x, "y": y} for name, y, x in things if name not in _SCENERY],
    }


@functools.cache
def _prototype(variant: str, size: int) -> Any:
    """Making one lists millions of rule sets, so copies share them."""
    require_choice("variant of the original game", variant, _TASKS)
    try:
        tasks, featurizer = map(importlib.import_module, ("rtfm.tasks.groups", "rtfm.featurizer"))
    except ImportError as error:
        raise InputError(f"{error}; install github.com/facebookresearch/RTFM to play the original game") from None
    return getattr(tasks, _TASKS[variant])(room_shape=(size, size), featurizer=featurizer.Text(), **_WHOLE_VIEW)


class OriginalEnv(gymnasium.Env[dict[str, Any], int]):
    """For evaluation. It keeps an episode's first wording, and repeats the scene before an ending, whose own frame
    leaves out whoever died.
    """

    def __init__(self, variant: str = HARDEST, size: int = PAPER_SIZE) -> None:
        prototype = _prototype(variant, size)
        self._task = copy.deepcopy(prototype, {id(prototype.configs): prototype.configs})
        self._words = self._task.vocab.index2word(list(range(len(self._task.vocab))))
        self.observation_space, self.action_space = gymnasium.Space(), gymnasium.spaces.Discrete(ACTIONS)

    def get_action_meanings(self) -> Sequence[str]:
        return MOVES

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        self._scene = scene_of(self._with_own_luck(self._task.reset), self._words)
        return self._scene, {}

    def step(self, action: int) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        observation, reward, is_over, _ = self._with_own_luck(self._task.step, int(action))
        if not is_over:
            seen = scene_of(observation, self._words)
            self._scene = self._scene | {name: seen[name] for name in ("objects", "inventory")}
        return self._scene, float(reward), is_over, False, {}

    def _with_own_luck(self, function: Any, *arguments: int) -> Any:
        """It draws from Python's global generator, which games played side by side would share."""
        state = random.getstate()
        random.seed(int(self.np_random.integers(2**63)))
        try:
            return function(*arguments)
        finally:
            random.setstate(state)
