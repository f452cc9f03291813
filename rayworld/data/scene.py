"""A scene: all that an agent may know at one moment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import yaml
from numpy.typing import NDArray

from rayworld.base.errors import InputError, brief
from rayworld.base.settings import parse_integer
from rayworld.data.documents import checked_keys, read_document
from rayworld.data.text import punctuated, split_words

AGENT = "you"
MAX_SIZE = 64
MAX_OBJECTS = 64
MAX_MANUAL_WORDS = 2_000
MAX_PHRASE_WORDS = 100

# A pose is (x, y, place). A held object is at the agent's position, and an absent one at (0, 0).
X, Y, PLACE = range(3)
ABSENT, ON_FLOOR, HELD = range(3)
PLACES = 3
Poses = NDArray[np.int8]


@dataclass(frozen=True, kw_only=True)
class Scene:
    size: int
    manual: str
    goal: str
    names: Sequence[str]  # [N]; the agent is first
    poses: Poses  # [N, 3]
    ids: Sequence[str | None] = ()  # [N] or empty; tells apart objects whose names repeat

    @classmethod
    def parse(cls, scene: "SceneLike") -> Self:
        """Check a dict, or a JSON or YAML file. Objects are put in one order, whatever order they came in."""
        if isinstance(scene, cls):
            return scene
        if isinstance(scene, str | os.PathLike):
            with read_document(scene, "scene") as document:
                return cls._from_mapping(document)
        return cls._from_mapping(scene)

    @classmethod
    def _from_mapping(cls, scene: object) -> Self:
        fields = checked_keys(scene, "a scene", required=("size", "manual", "goal", "objects"), optional=["inventory"])
        size = parse_integer("size", fields["size"], 3, MAX_SIZE)
        if not isinstance(fields["objects"], list | tuple):
            raise InputError(f"objects must be a list, got {brief(fields['objects'])}")
        held = _parse_inventory(fields.get("inventory"))
        if len(fields["objects"]) + len(held) > MAX_OBJECTS:
            raise InputError(f"a scene may hold at most {MAX_OBJECTS} objects, the inventory included")
        objects = [_parse_object(entry, size) for entry in fields["objects"]]
        agents = [entry for entry in objects if split_words(entry[0]) == [AGENT]]
        if len(agents) != 1:
            raise InputError(f"a scene needs exactly one object named {AGENT!r}, found {len(agents)}")
        x, y, _ = agents[0][1]
        objects += [(name, (x, y, HELD), None) for name in held]
        objects.sort(key=lambda entry: (entry is not agents[0], split_words(entry[0]), entry[1]))
        names, poses, ids = zip(*objects, strict=True)
        return cls(
            size=size,
            manual=punctuated(checked_text("manual", fields["manual"], MAX_MANUAL_WORDS)),
            goal=checked_text("goal", fields["goal"], MAX_PHRASE_WORDS),
            names=names,
            poses=np.array(poses, np.int8),
            ids=ids,
        )

    def as_dict(self) -> dict[str, Any]:
        objects, held = [], []
        for index, (name, (x, y, place)) in enumerate(zip(self.names, self.poses.tolist(), strict=True)):
            if place == HELD:
                held.append(name)
            elif place == ON_FLOOR:
                label = {"id": self.ids[index]} if self.ids and self.ids[index] is not None else {}
                objects.append({"name": name, "x": x, "y": y, **label})
        text = {"manual": self.manual, "goal": self.goal, "inventory": ", ".join(held)}
        return {"size": self.size, **text, "objects": objects}

    def as_yaml(self) -> str:
        """For a person to edit: a line for each object, and the manual's own lines."""
        return yaml.dump(self.as_dict(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None)


SceneLike = Scene | Mapping[str, Any] | str | os.PathLike[str]


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def _parse_inventory(inventory: object) -> list[str]:
    """A list of names, or one text with commas between them."""
    entries = inventory if isinstance(inventory, list | tuple) else [inventory]
    names = [
        name.strip() for entry in entries for name in checked_text("inventory", entry, MAX_MANUAL_WORDS).split(",")
    ]
    if vague := [name for name in names if name.lower() in ("none", "nothing", "empty")]:
        raise InputError(f"inventory is {vague[0]!r}, which would be an object's name; leave it empty for no object")
    return [name for name in names if split_words(name)]


def _parse_object(entry: object, size: int) -> tuple[str, tuple[int, int, int], Any]:
    fields = checked_keys(entry, "an object", required=("name", "x", "y"), optional=["id"])
    name = checked_text("an object's name", fields["name"], MAX_PHRASE_WORDS)
    if not split_words(name):
        raise InputError("an object's name is empty")
    x, y = (
        parse_integer(f"{axis} of {brief(name)} in a room of size {size}", fields[axis], 1, size - 2) for axis in "xy"
    )
    return name, (x, y, ON_FLOOR), fields.get("id")


def checked_text(what: str, value: object, max_words: int) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, got {brief(value)}")
    if len(split_words(value)) > max_words:
        raise InputError(f"{what} is longer than the limit of {max_words:,} words and punctuation marks")
    return value
