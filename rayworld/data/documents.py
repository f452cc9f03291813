"""The JSON and YAML files that people type: scenes, wordings and configs."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import yaml

from rayworld.base.errors import InputError, brief, require_choice

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_VALUES = 100_000
_AS_SPACES = str.maketrans("\t\u00a0", "  ")  # YAML's scanner takes neither for one.
_YAML_ADVICE = "indent with spaces, and put quotes round text that holds a colon or starts with a brace"


class _TextLoader(yaml.BaseLoader):
    """Reads JSON and YAML with every scalar left as text, so `no` and `010` mean what their field makes of them."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"{brief(key.value)} is given twice (line {key.start_mark.line + 1})")
                seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null", "Null", "NULL")
        # JSON writes some characters as two escapes, which PyYAML leaves apart.
        return (
            None
            if is_null
            else super().construct_scalar(node).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )


@contextmanager
def read_document(path: str | os.PathLike[str], kind: str) -> Iterator[Any]:
    """Yield a file's content. An `InputError` raised while it is in use gains the file's name."""
    if "://" in str(path):
        raise InputError(f"the {kind} file must be on this machine, got {path}")
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        document = yaml.load(content.decode(json.detect_encoding(content)).translate(_AS_SPACES), _TextLoader)
        _check_size(document)
    except OSError as error:
        raise InputError(f"cannot read the {kind} file {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{kind} file {path}: it is nested more than {MAX_DEPTH} levels deep") from None
    except yaml.MarkedYAMLError as error:
        where = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise InputError(
            f"{kind} file {path} is not valid JSON or YAML: {error.problem}{where}; {_YAML_ADVICE}"
        ) from None
    except (yaml.YAMLError, UnicodeDecodeError):
        raise InputError(f"{kind} file {path} is not UTF-8 text; save it as UTF-8") from None
    except InputError as error:
        raise InputError(f"{kind} file {path}: {error}") from None
    try:
        yield document
    except InputError as error:
        raise InputError(f"{kind} file {path}: {error}") from None


def _check_size(document: object) -> None:
    """YAML's aliases let a small file describe a huge value, so the values are counted too."""
    level, total = [document], 0
    for _ in range(MAX_DEPTH):
        containers = [list(v.values()) if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)]
        total += sum(map(len, containers))
        if total > MAX_VALUES:
            raise InputError(f"it holds more than the limit of {MAX_VALUES:,} values")
        level = [value for container in containers for value in container]
    if level:
        raise RecursionError


def require_version(fields: Mapping[str, Any], version: int) -> None:
    """A typed file may leave out its version."""
    if fields.get("version", str(version)) != str(version):
        raise InputError(f"it has format version {brief(fields['version'])}, and this rayworld reads {version}")


def checked_keys(
    value: object, what: str, *, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """A mapping with its keys in lower case, once it is known to have all the required ones and no others."""
    if not isinstance(value, Mapping):
        raise InputError(
            f"{what} must be a mapping with the keys {', '.join(required or optional)}; got {brief(value)}"
        )
    fields: dict[str, Any] = {}
    for typed, item in value.items():
        key = " ".join(str(typed).lower().split())
        require_choice(f"key in {what}:", key, [*required, *optional])
        if key in fields:
            raise InputError(f"{key!r} is given twice in {what}")
        fields[key] = item
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"{what} lacks {', '.join(map(repr, missing))}")
    return fields
