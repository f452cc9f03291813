"""Opening a trained agent of either kind."""

import os
from typing import Any

from rayworld.base.errors import StorageError, brief, require_choice
from rayworld.data.storage import Location
from rayworld.data.study import find_weights
from rayworld.data.tensors import TensorFile, read_tensors
from rayworld.dreamer.agent import DreamerAgent
from rayworld.reader.agent import SceneAgent, restore_agent


def load_agent(path: str | os.PathLike[str], **options: Any) -> SceneAgent | DreamerAgent:
    file = find_weights(Location.parse(path))
    return agent_from(file, read_tensors(file), **options)


def agent_from(file: Location, stored: TensorFile, **options: Any) -> SceneAgent | DreamerAgent:
    try:
        if stored.about.get("agent") != "dreamer":
            return restore_agent(stored, **options)
        for name in options:
            require_choice("option", name, ("greedy", "seed"))
        return DreamerAgent(stored, **options)
    except (KeyError, TypeError, RuntimeError) as error:
        raise StorageError(f"{file} does not hold a trained agent that can be built: {brief(error)}") from error
