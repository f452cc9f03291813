"""Checking Reader's settings against one another, and against the files that they name."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from rayworld.base.errors import InputError, brief
from rayworld.base.fingerprint import digest
from rayworld.base.plugins import is_plugin, stamped
from rayworld.data.dataset import Dataset
from rayworld.data.storage import Location
from rayworld.envs.own.spec import OwnGame
from rayworld.envs.rtfm.spec import GameSpec, has_natural_language
from rayworld.envs.rtfm.wording import Wording
from rayworld.pipelines.pipeline import Placement, Values
from rayworld.pipelines.reader.settings import PLUGGABLE, ReaderSettings, stacked_defaults, urgency
from rayworld.rollout.jobs import AnyGame


class Recipe(NamedTuple):
    """One run. In its settings, `wording` and `data` are digests of what the files hold, wherever they lie."""

    settings: ReaderSettings
    game: AnyGame
    data: Location | None


def read_recipes(choices: Iterable[Values], placement: Placement) -> list[Recipe]:
    wording_at = functools.cache(lambda path: Wording.read(path) if path else None)
    dataset_at = functools.cache(lambda path: Dataset.open(Location(path)) if path else None)
    own_game = functools.cache(lambda env: _checked(env) if env else None)
    recipes = [
        _recipe(chosen, own_game(chosen.get("env")), wording_at(chosen.get("wording")), dataset_at(chosen.get("data")))
        for chosen in choices
    ]
    placement.require_cores(max(recipe.settings.train.threads for recipe in recipes))
    variants = [recipe.settings.variant for recipe in recipes if recipe.settings.wording]
    if variants and not any(map(has_natural_language, variants)):
        raise InputError("a wording applies to the nl variants only; the sl variants have fixed sentences")
    return recipes


def _checked(env: str) -> OwnGame:
    from rayworld.envs.own.checker import checked  # Deferred: RTFM needs no trial.

    return checked(OwnGame(id=env.strip()))


def _recipe(chosen: Values, own: OwnGame | None, wording: Wording | None, dataset: Dataset | None) -> Recipe:
    values = stacked_defaults(chosen) | _stamped_plugins(chosen)
    settings = ReaderSettings.from_flat(values)
    if own:
        _check_own(chosen, settings)
        values = urgency(own.turns) | values | {"env": f"{own.id}@{own.code}"}
    elif settings.variant == "own":
        raise InputError("the variant own stands for your own game; name that with --env")
    if wording:
        values["wording"] = f"sha-{digest(wording.describe())}"
    own_wording = wording if has_natural_language(settings.variant) else None
    game = own or GameSpec(variant=settings.variant, size=settings.size, wording=own_wording)
    if settings.method == "txt2pi":
        _check_model_free(settings)
    if dataset:
        _check_dataset(dataset, game, settings, chosen.get("frames", 1))
        if idle := [name for name in chosen if name.startswith("collect.")]:
            raise InputError(f"{idle[0]} has no effect on a dataset that is given; leave one of them out")
        values |= {"data": f"sha-{digest(dataset.about)}", "frames": min(settings.frames, dataset.frames)}
    if settings.collect.rounds > min(settings.frames, settings.train.updates):
        raise InputError(f"collect.rounds is {settings.collect.rounds}, which is more than frames or train.updates")
    return Recipe(ReaderSettings.from_flat(values), game, dataset.folder if dataset else None)


def _stamped_plugins(chosen: Values) -> Values:
    if not (names := [name for name in PLUGGABLE if is_plugin(chosen.get(name, ""))]):
        return {}
    from rayworld.reader.parts import Dynamics, Rewards  # Deferred: other settings are checked without torch.
    from rayworld.search.model import Planner

    kinds = dict(zip(PLUGGABLE, (Dynamics, Rewards, Planner), strict=True))
    return {name: stamped(chosen[name], kinds[name]) for name in names}


def _check_own(chosen: Values, settings: ReaderSettings) -> None:
    if foreign := [name for name in ("variant", "size", "wording") if chosen.get(name, "own") != "own"]:
        raise InputError(f"{foreign[0]} is a setting of RTFM; give your game's own settings where you register it")
    if settings.env.endswith("rayworld/OriginalRTFM-v0") and settings.method != "random":
        raise InputError("the original game hides how it ends, so it cannot be learned; use `rayworld evaluate`")
    if settings.method in ("oracle", "txt2pi"):
        raise InputError(f"the method {settings.method} needs RTFM; with env, choose from: reader, transformer, random")


def _check_model_free(settings: ReaderSettings) -> None:
    if settings.data:
        raise InputError("txt2pi learns from its own play, so it takes no data; run it by itself")
    if settings.train.batch % settings.train.unroll:
        raise InputError(f"train.batch, {settings.train.batch}, must be a multiple of train.unroll for txt2pi")


def _check_dataset(dataset: Dataset, game: AnyGame, settings: ReaderSettings, frames: int) -> None:
    stored = dataset.about.get("game", {})
    for key, wanted in game.describe().items():
        if stored.get(key) != wanted:
            found = "another wording" if key == "wording" else f"{key} {brief(stored.get(key))}, not {wanted!r}"
            raise InputError(f"the dataset {dataset.folder} is not for training this run: it has {found}")
    if frames > dataset.frames:
        raise InputError(f"frames is {frames:,}, and the dataset {dataset.folder} holds {dataset.frames:,}")
    if settings.collect.rounds > 1:
        raise InputError("data and collect.rounds exclude each other: a given dataset cannot be collected in rounds")
    dataset.require_files("dataset")
