"""The sentence templates that manuals and goals are written from."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rayworld.base.errors import InputError, brief
from rayworld.data.documents import checked_keys, read_document, require_version
from rayworld.data.text import split_words

SLOTS = {"beats": ("element", "modifiers"), "team": ("monsters", "team"), "goal": ("team",)}
MAX_TEMPLATES = 500
MAX_TEMPLATE_WORDS = 80
_SLOT = re.compile(r"\{\s*(\w+)\s*\}")


@dataclass(frozen=True)
class Wording:
    beats: tuple[str, ...]
    team: tuple[str, ...]
    goal: tuple[str, ...]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        with read_document(path, "wording") as document:
            return cls.parse(document)

    @classmethod
    def parse(cls, document: object) -> Self:
        fields = checked_keys(document, "a wording", required=SLOTS, optional=("source", "version"))
        require_version(fields, 1)
        return cls(*(_templates(kind, fields[kind]) for kind in SLOTS))


SIMPLE = Wording(("{modifiers} beat {element}.",), ("{monsters} are {team}.",), ("defeat the {team}",))


@functools.cache
def natural() -> Wording:
    return Wording.read(Path(__file__).with_name("wording.json"))


def _templates(kind: str, entries: object) -> tuple[str, ...]:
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
