"""Files that a tool writes for a person."""

import itertools

from rayworld.base.errors import InputError
from rayworld.data.storage import Location


def target(flag: str, address: str, *suffixes: str) -> Location:
    """Checked before any work is done. The suffix also keeps a slip from overwriting a file of another kind."""
    file = Location.parse(address)
    if file.suffix not in suffixes:
        raise InputError(
            f"--{flag} must name a file that ends in {' or '.join(f'.{each}' for each in suffixes)}: {file}"
        )
    return file


def unused(stem: str, suffix: str) -> Location:
    """In the working folder."""
    names = (f"{stem}{f'-{number}' * (number > 1)}.{suffix}" for number in itertools.count(1))
    return next(file for file in map(Location.parse, names) if not file.exists())
