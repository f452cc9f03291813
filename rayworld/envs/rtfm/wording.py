"""The sentence templates that manuals and goals are written from, and the names that fill them."""

import functools
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rayworld.base.errors import InputError, brief
from rayworld.data.documents import checked_keys, read_document, require_version
from rayworld.data.scene import AGENT
from rayworld.data.text import split_words
from rayworld.envs.rtfm.rule_sets import ELEMENTS, ITEMS, MODIFIERS, MONSTERS, TEAMS

SLOTS = {"beats": ("element", "modifiers"), "team": ("monsters", "team"), "goal": ("team",)}
NAMES = (*ELEMENTS, *TEAMS, *MONSTERS, *MODIFIERS, *ITEMS)
MAX_TEAM_WORDS = 10
MAX_TEMPLATES = 500
MAX_TEMPLATE_WORDS = 80
_SLOT = re.compile(r"\{\s*(\w+)\s*\}")


@dataclass(frozen=True)
class Wording:
    beats: tuple[str, ...]
    team: tuple[str, ...]
    goal: tuple[str, ...]
    names: tuple[str, ...] = NAMES  # What each of NAMES is called.

    def called(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.names[NAMES.index(name)] for name in names)

    def describe(self) -> dict[str, Any]:
        """The inverse of `parse`."""
        renamed = {old: new for old, new in zip(NAMES, self.names, strict=True) if old != new}
        return {kind: list(getattr(self, kind)) for kind in SLOTS} | ({"names": renamed} if renamed else {})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        with read_document(path, "wording") as document:
            return cls.parse(document)

    @classmethod
    def parse(cls, document: object) -> Self:
        """What it leaves out is as in the built-in wording."""
        fields = checked_keys(document, "a wording", required=(), optional=(*SLOTS, "names", "source", "version"))
        require_version(fields, 1)
        if not fields.keys() & {*SLOTS, "names"}:
            raise InputError(f"a wording must have at least one of {', '.join(SLOTS)} and names")
        templates = [_templates(kind, fields[kind]) if kind in fields else getattr(natural(), kind) for kind in SLOTS]
        return cls(*templates, names=_names(fields["names"]) if "names" in fields else NAMES)  # type: ignore[misc]


SIMPLE = Wording(("{modifiers} beat {element}.",), ("{monsters} are {team}.",), ("defeat the {team}",))


@functools.cache
def natural() -> Wording:
    return Wording.read(Path(__file__).with_name("wording.json"))


def _names(entries: object) -> tuple[str, ...]:
    names = dict(zip(NAMES, NAMES, strict=True))
    for old, new in checked_keys(entries, "names", required=(), optional=NAMES).items():
        words = split_words(new) if isinstance(new, str) else []
        if not 1 <= len(words) <= (MAX_TEAM_WORDS if old in TEAMS else 1) or not any(map(str.isalnum, "".join(words))):
            wanted = f"1 to {MAX_TEAM_WORDS} words" if old in TEAMS else "one word, with no hyphen"
            raise InputError(f"the new name of {old} must be {wanted}, got {brief(new)}")
        names[old] = " ".join(words)
    if twice := [name for name, count in Counter([AGENT, *names.values()]).items() if count > 1]:
        raise InputError(f"two things would be called {brief(twice[0])}")
    return tuple(names.values())


def _templates(kind: str, entries: object) -> tuple[str, ...]:
    entries = [entries] if isinstance(entries, str) else entries
    if not isinstance(entries, list) or not 1 <= len(entries) <= MAX_TEMPLATES:
        raise InputError(f"{kind} must be a list of 1 to {MAX_TEMPLATES} templates, got {brief(entries)}")
    return tuple(_template(kind, entry) for entry in entries)


def _template(kind: str, entry: object) -> str:
    if not isinstance(entry, str):
        raise InputError(f"each template of {kind} must be text (in YAML, put it in quotes), got {brief(entry)}")
    template = _SLOT.sub(r"{\1}", " ".join(entry.lower().split()))
    if sorted(set(_SLOT.findall(template))) != list(SLOTS[kind]) or re.search("[{}]", _SLOT.sub("", template)):
        slots = " and ".join(f"{{{slot}}}" for slot in SLOTS[kind])
        raise InputError(f"the {kind} template {brief(entry)} must hold {slots}, and no other braces")
    if re.search(r"[\w}]\{|\}\w", template):
        raise InputError(f"the {kind} template {brief(entry)} joins a slot to a word; a slot must stand alone")
    if len(split_words(template)) > MAX_TEMPLATE_WORDS:
        raise InputError(f"the {kind} template {brief(entry)} is longer than the limit of {MAX_TEMPLATE_WORDS} words")
    return template
