"""How a study came to be run."""

import platform
import shlex
import time
from collections.abc import Sequence
from importlib.metadata import version

from rayworld.data.study import Record

_PACKAGES = ("rayworld", "ray", "torch", "numba", "numpy", "pyarrow", "gymnasium", "ale-py")


def invocation(arguments: Sequence[str]) -> Record:
    versions = {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    return {"command": shlex.join(["rayworld", *arguments]), "time": when, "versions": versions}
