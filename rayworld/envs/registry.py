"""From an id to a Gymnasium environment, or to a message that says why there is none."""

import sys
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from rayworld.base.errors import InputError, brief
from rayworld.base.plugins import import_for

MINIGRID = ("MiniGrid-", "BabyAI-")


def find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    module = module or (
        "minigrid" if name.startswith(MINIGRID) else "minatar.gym" if name.startswith("MinAtar/") else ""
    )
    if module:
        import_for(env_id, module)
    if module == "minatar.gym" and "MinAtar/Breakout-v0" not in gymnasium.registry:
        sys.modules[module].register_envs()  # Importing it does not.
    try:
        return gymnasium.spec(name)
    except gymnasium.error.Error as error:
        raise InputError(
            f"unknown environment {brief(env_id)}: {' '.join(str(error).split()).rstrip('.')}. "
            "Give a Gymnasium id, or MODULE:ID for one that a module registers"
        ) from None


def make_env(spec: EnvSpec, **options: Any) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(spec, disable_env_checker=True, **options)
    except (ImportError, gymnasium.error.Error) as error:
        raise InputError(f"cannot make {spec.id}: {error}") from None
