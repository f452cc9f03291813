"""Weights and checkpoints: safetensors files with a JSON description. Opening one runs no code."""

import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from rayworld.base.errors import DamagedFileError
from rayworld.data.storage import Location, versioned_json

VERSION = 1
_ABOUT, _CHECKSUM = "rayworld.about", "rayworld.crc32"


class TensorFile(NamedTuple):
    arrays: Mapping[str, NDArray[Any]]
    about: Mapping[str, Any]


def _checksum(arrays: Mapping[str, NDArray[Any]]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(
            array.data, zlib.crc32(f"{name} {array.dtype.str} {list(array.shape)}".encode(), checksum)
        )
    return checksum


def write_tensors(file: Location, content: TensorFile) -> None:
    # The description is a tensor of bytes, because safetensors gives no metadata for a file that is read from memory.
    about = json.dumps({"version": VERSION, **content.about}).encode()
    arrays = {name: np.asarray(array, order="C") for name, array in content.arrays.items()}
    arrays[_ABOUT] = np.frombuffer(about, np.uint8)
    arrays[_CHECKSUM] = np.array([_checksum(arrays)])
    if not file.is_local:
        file.write(safetensors.numpy.save(arrays))
        return
    with file.drafted() as draft:
        try:
            safetensors.numpy.save_file(arrays, draft)  # With no copy in memory, it takes half the time.
        except safetensors.SafetensorError as error:
            raise OSError(error) from None


def read_tensors(file: Location) -> TensorFile:
    try:
        arrays = safetensors.numpy.load(file.read())
    except (safetensors.SafetensorError, KeyError) as error:  # The second: a type that numpy lacks.
        raise DamagedFileError(f"{file} is damaged: {error}") from None
    if _CHECKSUM not in arrays or arrays.pop(_CHECKSUM).tolist() != [_checksum(arrays)]:
        raise DamagedFileError(f"{file} is damaged, or was not written by rayworld: its checksum does not match")
    return TensorFile(arrays, versioned_json(arrays.pop(_ABOUT).tobytes(), file, version=VERSION))


def read_if_whole(file: Location) -> TensorFile | None:
    """For what is quickly made again. Storage that fails is no reason to, so that is raised."""
    with suppress(DamagedFileError):
        return read_if_present(file)
    return None


def read_if_present(file: Location) -> TensorFile | None:
    """For what holds much work, which only the user may give up."""
    try:
        return read_tensors(file) if file.exists() else None
    except DamagedFileError as error:
        raise DamagedFileError(f"{error}; delete it to go on without it") from None


def columns_of(table: str, rows: NDArray[np.void]) -> dict[str, NDArray[Any]]:
    """A structured array as tensors named `table.field`."""
    return {f"{table}.{name}": rows[name].copy() for name in rows.dtype.names or ()}


def rows_of(table: str, arrays: Mapping[str, NDArray[Any]], dtype: np.dtype[np.void]) -> NDArray[np.void]:
    columns = [arrays[f"{table}.{name}"] for name in dtype.names or ()]
    return np.rec.fromarrays(columns, dtype=dtype).view(dtype, np.ndarray)
