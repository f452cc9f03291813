"""Model-based reinforcement learning on Ray. Importing this registers its Gymnasium ids."""

import os
from typing import TYPE_CHECKING, Any

import gymnasium

from rayworld.base.errors import InputError

if TYPE_CHECKING:
    from rayworld.dreamer.agent import DreamerAgent
    from rayworld.reader.agent import SceneAgent

__all__ = ["InputError", "load"]

gymnasium.register(
    "rayworld/RTFM-v0",
    entry_point="rayworld.envs.rtfm.env:RTFMEnv",
    vector_entry_point="rayworld.envs.rtfm.env:RTFMVectorEnv",
    kwargs={"variant": "two-nl-shuffle", "size": 6, "split": "train"},
)
gymnasium.register(
    "rayworld/OriginalRTFM-v0",
    entry_point="rayworld.envs.rtfm.original:OriginalEnv",
    kwargs={"variant": "two-nl-shuffle", "size": 6},
    nondeterministic=True,  # It orders its monsters by their addresses in memory.
)


def load(path: str | os.PathLike[str], **options: Any) -> "SceneAgent | DreamerAgent":
    """Open a trained agent from a run's folder or URI, or from a study that holds one run. Needs no Ray.

    For Reader, keywords replace the run's `search` settings, as in `load(path, planner="uct")`. For a Dreamer they
    are `greedy` and `seed`.
    """
    from rayworld.pipelines.loading import load_agent  # Deferred: torch takes seconds to import.

    return load_agent(path, **options)
