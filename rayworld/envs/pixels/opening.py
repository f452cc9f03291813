"""From an environment's id to a game, or to a message that says why it cannot be one."""

import functools
import zlib
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
from ale_py import ALEInterface, LoggerMode
from ale_py.env import AtariEnv

from rayworld.base.errors import InputError, brief
from rayworld.base.fingerprint import digest
from rayworld.base.plugins import import_for
from rayworld.envs.pixels.atari import AtariGame
from rayworld.envs.pixels.game import Game, GymnasiumGame, is_image
from rayworld.envs.registry import MINIGRID, find_spec, make_env

MAX_ACTIONS = 10_000
_MINIGRID_LOOK = {"tile_size": 8, "highlight": False}  # The whole room, small, without the field of view shaded.
_TRIAL_STEPS = 300


def open_game(env_id: str, *, sticky: float = 0.0, pooled: bool = False) -> Game:
    spec = find_spec(env_id)
    if str(spec.entry_point).startswith("ale_py.") and not (spec.additional_wrappers or spec.max_episode_steps):
        ALEInterface.setLoggerMode(LoggerMode.Error)
        atari = make_env(spec, repeat_action_probability=sticky).unwrapped
        assert isinstance(atari, AtariEnv)
        return AtariGame(atari, pooled=pooled)
    if sticky:
        raise InputError(f"sticky actions are a setting of the Atari emulator, and {env_id} is not a plain Atari game")
    env, is_minigrid = make_env(spec), spec.id.startswith(MINIGRID)
    if not isinstance(actions := env.action_space, gymnasium.spaces.Discrete) or int(actions.n) > MAX_ACTIONS:
        raise InputError(
            f"{env_id} has the actions {brief(actions)}, and rayworld needs Discrete ones, {MAX_ACTIONS:,} at most; "
            "register it with a wrapper such as gymnasium.wrappers.DiscretizeAction, and give that as MODULE:ID"
        )
    if not is_image(env.observation_space):
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise InputError(
                f"{env_id} has no pixels; make its observations images, or give it the render mode rgb_array"
            )
        env.close()
        env = make_env(spec, render_mode="rgb_array", **(_MINIGRID_LOOK if is_minigrid else {}))
    return GymnasiumGame(env, actions, pure=is_minigrid)


class Description(NamedTuple):
    actions: int
    frame: tuple[int, ...]
    brightest: float
    is_atari: bool

    def image(self, side: int) -> tuple[int, ...]:
        """The shape of a frame that has been shrunk to at most this side."""
        return min(self.frame[0], side), min(self.frame[1], side), self.frame[2]


@functools.cache
def describe_game(env_id: str, sticky: float = 0.0, noops: int = 0) -> Description:
    """Refuses the emulator's settings for a game that does not use it."""
    game = open_game(env_id, sticky=sticky)
    if noops and not isinstance(game, AtariGame):
        raise InputError(f"game.noops is a setting of the Atari emulator, and {env_id} is not a plain Atari game")
    game.reset(0)
    return Description(game.actions, game.frame().shape, game.brightest, isinstance(game, AtariGame))


@functools.cache
def is_repeatable(env_id: str) -> bool:
    """Play the same actions from the same seed, twice in one copy of the game and once in another."""
    if describe_game(env_id).is_atari:
        return True

    game = open_game(env_id)
    return _trial(game) == _trial(game) == _trial(open_game(env_id))


@functools.cache
def version_of(env_id: str) -> str:
    """For a game that a module registers, a digest that changes when it is edited."""
    if not (module := env_id.rpartition(":")[0]):
        return ""
    seen = _trial(open_game(env_id)) if is_repeatable(env_id) else []
    file = getattr(import_for(env_id, module), "__file__", None)
    return digest([file and zlib.crc32(Path(file).read_bytes()), repr(seen)])


def _trial(game: Game) -> list[object]:
    game.reset(0)
    seen: list[object] = []
    for action in np.random.default_rng(0).integers(game.actions, size=_TRIAL_STEPS).tolist():
        step = game.step(action)
        seen.append((step, zlib.crc32(game.frame().data)))
        if step.terminated or step.truncated:
            game.reset(0)
    return seen


def not_repeatable(env_id: str) -> InputError:
    return InputError(
        f"{env_id} is not deterministic: the same seed and actions gave other frames or rewards. Let reset(seed=…) "
        "decide all of its randomness, or explore it without replays: --return-by policy --export.steps 0"
    )
