"""A large update on a CPU allocates gigabytes anew, and a quarter of its time would go to faulting them in."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4

os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Huge pages. torch reads this at its first allocation.


def keep_freed_memory() -> None:
    """Have this process reuse one update's memory for the next. See mallopt(3)."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
