"""Checking an exploration's settings against one another, and against the game."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from rayworld.base.errors import InputError
from rayworld.explore.settings import METHODS, RETURNS, ExploreSettings
from rayworld.pipelines.pipeline import Values

_ATARI = {"return_by": "snapshot", "walk.holds": "mixed", "walk.stride": 4}
_OTHERS = {"return_by": "replay", "walk.holds": "active", "walk.stride": 1}


class Recipe(NamedTuple):
    settings: ExploreSettings  # As the study records them.
    resolved: ExploreSettings  # With what depends on the game or the seed filled in.
    actions: int


def read_recipes(choices: Iterable[Values]) -> list[Recipe]:
    return [_recipe(_settings(chosen)) for chosen in choices]


def _settings(chosen: Values) -> ExploreSettings:
    values = METHODS[chosen.get("method", "frontier")] | chosen
    values["env"] = values.get("env", ExploreSettings.env).strip()
    if values.get("return_by", "auto") == "auto" and values.get("sticky"):
        values["return_by"] = "policy"
    settings = ExploreSettings.from_flat(RETURNS[values.get("return_by", "auto")] | values)
    if settings.sticky and settings.return_by != "policy":
        raise InputError(
            f"under sticky actions only a policy can return, not {settings.return_by}; leave return_by out"
        )
    if settings.return_by == "policy" and (settings.cells.kind, settings.walk.stride) != ("fixed", 1):
        raise InputError("a policy's goals are whole frames, so it needs cells.kind fixed and walk.stride 1")
    if settings.return_by != "policy" and settings.walk.margin > min(settings.walk.patience, settings.walk.longest):
        raise InputError("walk.margin is more than walk.patience or walk.longest, so no visit could prove safe")
    return settings


def _recipe(settings: ExploreSettings) -> Recipe:
    # Deferred: --help needs no emulator.
    from rayworld.envs.pixels.opening import describe_game, is_repeatable, not_repeatable, version_of

    actions, _, _, is_atari = describe_game(settings.env, settings.sticky)
    if (settings.return_by != "policy" or settings.export.steps > 0) and not is_repeatable(settings.env):
        raise not_repeatable(settings.env)
    if settings.return_by == "snapshot" and not is_atari:
        raise InputError(f"only Atari games have snapshots, and {settings.env} is not one; give --return-by replay")
    settings = replace(settings, env_version=settings.env_version or version_of(settings.env))
    values = settings.flat()
    values |= {name: value for name, value in (_ATARI if is_atari else _OTHERS).items() if values[name] in ("auto", 0)}
    values["reset_seed"] = settings.seed if settings.reset_seed < 0 else settings.reset_seed
    return Recipe(settings, ExploreSettings.from_flat(values), actions)
