"""Checking WODID's settings against one another, against the game, and against a given archive."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from rayworld.base.errors import InputError, brief
from rayworld.base.fingerprint import digest
from rayworld.base.settings import group
from rayworld.data.dataset import MANIFEST, Dataset
from rayworld.data.storage import Location
from rayworld.data.study import find_in_run
from rayworld.explore.jobs import DATASET
from rayworld.explore.settings import StrategySettings
from rayworld.pipelines.explore import recipes as explorations
from rayworld.pipelines.pipeline import Placement, Values
from rayworld.pipelines.wodid import settings as defaults
from rayworld.pipelines.wodid.settings import WodidSettings

_PROBE = {"seed": 2**32 - 1, "export.steps": 5_000, "export.context": 16}


class Recipe(NamedTuple):
    """In its settings, `archive` is a digest of what the given one holds."""

    settings: WodidSettings
    image: tuple[int, ...]  # As the networks see it.
    actions: int
    brightest: float  # The value of a full pixel in the game's own observations.
    given: Location | None  # The dataset of a given archive.
    exploration: explorations.Recipe | None
    probe: explorations.Recipe | None


def read_recipes(choices: Iterable[Values], placement: Placement) -> list[Recipe]:
    recipes = [_recipe(chosen) for chosen in choices]
    placement.require_cores(max(recipe.settings.train.threads for recipe in recipes))
    return recipes


def stacked_defaults(chosen: Values, *, is_atari: bool = True) -> Values:
    preset, prefill = chosen.get("preset", "small"), chosen.get("prefill", "archive")
    is_montezuma = defaults.MONTEZUMA in chosen.get("env", WodidSettings.env)
    values = dict(defaults.PRESETS[preset])
    if preset == "paper":
        values |= defaults.PAPER_RANDOM_PREFILL if prefill == "random" else {}
        values |= defaults.PAPER_ON_MONTEZUMA if is_montezuma else {}
    values |= chosen | defaults.PREFILLS[prefill]
    game = (defaults.ON_ATARI if is_atari else defaults.OFF_ATARI) | (defaults.ON_MONTEZUMA if is_montezuma else {})
    return game | defaults.METHODS[values.get("method", WodidSettings.method)] | values


def _recipe(chosen: Values) -> Recipe:
    # Deferred: --help needs no emulator.
    from rayworld.envs.pixels.opening import describe_game, is_repeatable, version_of

    env = chosen.get("env", WodidSettings.env).strip()
    game = describe_game(env, chosen.get("game.sticky", 0.0), chosen.get("game.noops", 0))
    values = stacked_defaults(chosen | {"env": env}, is_atari=game.is_atari)
    values["env_version"] = values.get("env_version") or version_of(env)
    settings = WodidSettings.from_flat(values)
    image = game.image(settings.model.side)
    for name in ("prefill_steps", "probe_steps"):
        values[name] = chosen.get(name, min(getattr(settings, name), settings.steps // 2))

    given = _open_archive(settings.archive) if settings.archive else None
    if given:
        _check_archive(given, settings, image, chosen, has_layouts=not game.is_atari)
        values["archive"] = f"sha-{digest([given.about, given.shards])}"
        values["prefill_steps"] = given.about["settings"]["steps"]
    values["train.pretrain"] = _pretraining(settings, values["prefill_steps"], "train.pretrain" in chosen)
    exploration = None
    if settings.prefill == "random":
        values["archive"], given = "", None
    elif not is_repeatable(settings.env):
        raise InputError(
            f"{settings.env} is not deterministic, so an archive's frames cannot be made again from its actions. Let "
            "reset(seed=…) decide all of its randomness, or give --prefill random"
        )
    elif not given:
        exploration = _exploration(settings, values["prefill_steps"], group(values, "explore"))
        stated = exploration.settings.flat()
        values |= {f"explore.{name}": stated[name] for name, _ in StrategySettings.leaves()}

    probe = None
    if values["probe_steps"] and is_repeatable(settings.env):
        layout = {"reset_seed": max(settings.game.reset_seed, 0)}
        probe = _exploration(settings, values["probe_steps"], _PROBE | layout)
    values["probe_steps"] = probe.settings.steps if probe else 0
    settings = WodidSettings.from_flat(values)
    probe = probe if settings.train.world_model else None
    _check(settings, given.about["game"]["sticky"] if given else settings.explore.sticky)
    return Recipe(settings, image, game.actions, game.brightest, given.folder if given else None, exploration, probe)


def _pretraining(settings: WodidSettings, prefill_steps: int, is_stated: bool) -> int:
    """By default it leaves three quarters of the updates to the policy."""
    updates = int((settings.steps - prefill_steps) / settings.train.every)
    pretrain = settings.train.pretrain if is_stated else min(settings.train.pretrain, max(updates // 4, 1))
    if updates <= pretrain:
        raise InputError(
            f"steps is {settings.steps:,}, and must include the prefill's {prefill_steps:,} and enough for more than "
            f"train.pretrain = {pretrain:,} updates, at one every {settings.train.every:g}; raise it"
        )
    return pretrain


def _exploration(settings: WodidSettings, steps: int, stated: Values) -> explorations.Recipe:
    ours = {"env": settings.env, "steps": steps, "seed": settings.seed, "reset_seed": settings.game.reset_seed}
    ours |= {"env_version": settings.env_version, "export.side": settings.model.side}
    (recipe,) = explorations.read_recipes([ours | stated])
    if recipe.settings.export.side < settings.model.side or not recipe.settings.export.steps:
        raise InputError("the learner needs explore.export.steps above 0, and explore.export.side at least model.side")
    return recipe


@functools.cache
def _open_archive(path: str) -> Dataset:
    place = Location(path)
    if not (place / MANIFEST).exists():
        manifest = find_in_run(place, f"{DATASET}/{MANIFEST}", "exported archive")
        place = Location(manifest.address.removesuffix(f"/{MANIFEST}"))
    return Dataset.open(place)


def _check_archive(
    dataset: Dataset, settings: WodidSettings, image: tuple[int, ...], chosen: Values, *, has_layouts: bool
) -> None:
    about = dataset.about
    if "best_score" not in about or not dataset.shards:
        raise InputError(f"{dataset.folder} holds no frames of an archive")
    if about["game"]["env"] != settings.env:
        raise InputError(f"the archive {dataset.folder} is of {brief(about['game']['env'])}; give that as --env")
    if (version := about["settings"].get("env_version")) and version != settings.env_version:
        raise InputError(
            f"the game has changed since the archive {dataset.folder} was explored; "
            f"if it still plays the same, give --env-version {brief(version)}"
        )
    if any(stored < needed for stored, needed in zip(about["image"], image, strict=True)):
        raise InputError(f"the archive's frames are {about['image']}, and the model's {list(image)}; lower model.side")
    if has_layouts and settings.game.reset_seed not in (-1, layout := about["settings"]["reset_seed"]):
        raise InputError(
            f"the archive is of the reset seed {layout}, and game.reset_seed is {settings.game.reset_seed}"
        )
    if idle := [name for name in chosen if name == "prefill_steps" or name.startswith("explore.")]:
        raise InputError(f"{idle[0]} has no effect on an archive that is given; leave one of them out")
    dataset.require_files("archive")


def _check(settings: WodidSettings, archive_sticky: float) -> None:
    loss, starts = settings.train.loss, settings.collect.starts
    if starts and settings.collect.games < 2:
        raise InputError("collect.starts needs collect.games of 2 or more, since one game always starts from a reset")
    if (
        settings.replay.draw == "episodes"
        and min(settings.game.time_limit, settings.collect.piece) < settings.train.length
    ):
        raise InputError("game.time_limit or collect.piece is below train.length, so the replay would drop all play")
    if settings.prefill == "random" and (needy := list(filter(settings.flat().get, defaults.FROM_THE_BEST))):
        raise InputError(f"{needy[0]} needs an archive, and the prefill is random; run that arm by itself")
    if starts and archive_sticky:
        raise InputError(
            "an archive that was explored with sticky actions cannot be started from; set collect.starts 0"
        )
    if not (settings.train.world_model or loss.imitation):
        raise InputError("without train.world_model there is only imitation to learn from, and its weight is 0")
