"""Compilation with numba."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numba

from rayworld.base.fingerprint import code_fingerprint

Function = TypeVar("Function", bound=Callable[..., object])

# numba notices edits only to a function's own file, so a planner would keep an old copy of the rules that it calls.
# A folder for each version of the compiled code prevents that. Where it cannot be written, numba chooses its own.
_CACHE = (
    Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parent / "__pycache__")
    / f"kernels-{code_fingerprint('base', 'data', 'envs', 'search', 'explore', 'reader', 'dreamer', 'rollout')}"
)


def kernel(function: Function) -> Function:
    """Compile a function on its first call, and keep the result on disk."""
    default, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(cache=True, error_model="numpy", nogil=True, no_cfunc_wrapper=True)(function)
    finally:
        numba.config.CACHE_DIR = default
