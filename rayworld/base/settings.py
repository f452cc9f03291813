"""Frozen dataclasses of settings: each field is described, bounded and parsed in one place."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Self

from rayworld.base.errors import InputError, brief, require_choice
from rayworld.base.plugins import is_plugin

_IMPORT_PATH = "MODULE:CLASS"
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def setting(
    default: Any,
    meaning: str,
    *,
    within: tuple[float, float] | None = None,
    choices: Collection[str] = (),
    importable: bool = False,
) -> Any:
    """A field whose type is that of its default; `meaning` becomes its line in `--help`."""
    choices = (*choices, _IMPORT_PATH) if importable else choices
    return dataclasses.field(default=default, metadata={"meaning": meaning, "within": within, "choices": choices})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """A group of settings, which may hold further groups. Nested names are dotted, as in `train.updates`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if field.metadata:
                object.__setattr__(self, field.name, parse_setting(field.name, field, getattr(self, field.name)))

    @classmethod
    def leaves(cls) -> Iterator[tuple[str, dataclasses.Field[Any]]]:
        for field in dataclasses.fields(cls):
            if isinstance(field.default, Settings):
                yield from ((f"{field.name}.{name}", leaf) for name, leaf in field.default.leaves())
            else:
                yield field.name, field

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> Self:
        """The defaults, with the given dotted names replaced."""
        leaves = dict(cls.leaves())
        for name in values:
            require_choice("setting", name, leaves)
        chosen = {}
        for field in dataclasses.fields(cls):
            if isinstance(field.default, Settings):
                chosen[field.name] = field.default.from_flat(group(values, field.name))
            elif field.name in values:
                chosen[field.name] = values[field.name]
        return cls(**chosen)

    def flat(self) -> dict[str, Any]:
        return flatten(dataclasses.asdict(self))


def group(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The values whose dotted names start with `name`, without that part."""
    return {key.removeprefix(f"{name}."): value for key, value in values.items() if key.startswith(f"{name}.")}


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        entries = {f"{key}.{k}": v for k, v in flatten(value).items()} if isinstance(value, Mapping) else {key: value}
        if repeated := flat.keys() & entries.keys():
            raise InputError(f"{min(repeated)!r} is given twice")
        flat |= entries
    return flat


def parse_setting(name: str, field: dataclasses.Field[Any], value: object) -> Any:
    """Turn a value, or the text that a person typed for it, into the field's type."""
    if isinstance(field.default, bool):
        word = str(value).strip().lower()
        require_choice(name, word, _TRUTH)
        return _TRUTH[word]
    if isinstance(field.default, int):
        return parse_integer(name, value, *field.metadata["within"])
    if isinstance(field.default, float):
        return parse_number(name, value, *field.metadata["within"])
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, got {brief(value)}")
    if _IMPORT_PATH in field.metadata["choices"] and is_plugin(value):
        return value.strip()
    if field.metadata["choices"]:
        value = value.strip().lower()
        require_choice(name, value, field.metadata["choices"])
    return value


def parse_number(name: str, value: object, low: float, high: float) -> float:
    number = _as_float(value)
    if not low <= number <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, got {brief(value)}")
    return number


def parse_integer(name: str, value: object, low: float, high: float) -> int:
    number = _as_float(value)
    if not (low <= number <= high and number.is_integer()):
        raise InputError(f"{name} must be a whole number from {low:.0f} to {high:.0f}, got {brief(value)}")
    return int(number)


def _as_float(value: Any) -> float:
    """Reads `1e6` and `1_000_000`; gives NaN, which is in no range, for anything that is not a number."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
