"""A user's own classes, named as MODULE:CLASS.

Only a name that the user has typed is imported. One that comes from a stored file is looked up among the modules
already imported, so that opening a run executes nothing.
"""

import importlib
import inspect
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any, TypeVar

from rayworld.base.errors import InputError, brief
from rayworld.base.fingerprint import digest

Kind = TypeVar("Kind")


def is_plugin(name: str) -> bool:
    return ":" in name


def import_plugins(names: Iterable[str]) -> None:
    for name in filter(is_plugin, names):
        import_for(name, name.partition(":")[0])


def import_for(name: str, module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except (ImportError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"cannot import the module of {brief(name)}: {error}; install it, or add it to PYTHONPATH"
        ) from None


def class_named(name: str, built_in: Mapping[str, type[Kind]], kind: type) -> type[Kind]:
    if not is_plugin(name):
        return built_in[name]
    module, _, attribute = name.partition("@")[0].partition(":")
    if module not in sys.modules:
        raise InputError(
            f"this run uses the class {brief(name)}; import its module first (--trust MODULE), if you trust it"
        )
    found: Any = vars(sys.modules[module]).get(attribute)
    if kind not in getattr(found, "__mro__", ()):
        raise InputError(
            f"{brief(module)} has no subclass of {kind.__module__}.{kind.__name__} named {brief(attribute)}"
        )
    if inspect.isabstract(found):
        raise InputError(f"{brief(attribute)} must define {', '.join(sorted(vars(found)['__abstractmethods__']))}")
    return found


def stamped(name: str, kind: type) -> str:
    """Check a typed name, and add a digest of its module, so that no result outlives the code that made it."""
    import_plugins([name])
    source = inspect.getsource(sys.modules[class_named(name, {}, kind).__module__])
    return f"{name.partition('@')[0]}@{digest(source)}"
