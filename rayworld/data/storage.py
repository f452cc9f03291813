"""Files on a local disk, a shared file system or S3, written whole or not at all."""

import functools
import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import fs

from rayworld.base.errors import DamagedFileError, InputError, StorageError


@functools.cache
def _bucket(root: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(root)[0]


@dataclass(frozen=True)
class Location:
    """An absolute path or a URI. It holds no connection, so each process uses its own credentials."""

    address: str

    @classmethod
    def parse(cls, address: str | os.PathLike[str], base: str | os.PathLike[str] = "") -> Self:
        """A relative path starts from `base`."""
        text = os.fspath(address).removeprefix("file://")
        if "://" not in text and not text.lower().startswith("s3:"):
            return cls(os.path.abspath(os.path.join(base, os.path.expanduser(text))))
        if not text.startswith("s3://") or not text.removeprefix("s3://").strip("/") or "?" in text:
            raise InputError(f"{text} is not a place that rayworld can use; give a folder or s3://BUCKET/PREFIX")
        return cls(text.rstrip("/"))

    def __str__(self) -> str:
        return self.address

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.address.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name)[1][1:].lower()

    @property
    def parent(self) -> "Location":
        return Location(self.address.rpartition("/")[0] or "/")

    @property
    def is_local(self) -> bool:
        return not self.address.startswith("s3://")

    @contextmanager
    def _access(self, verb: str) -> Iterator[tuple[fs.FileSystem, str]]:
        path = self.address.removeprefix("s3://")
        try:
            yield (fs.LocalFileSystem() if self.is_local else _bucket(f"s3://{path.split('/')[0]}")), path
        except (OSError, pa.ArrowInvalid) as error:
            cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
            raise StorageError(f"cannot {verb} {self}: {cause}") from None

    def exists(self) -> bool:
        with self._access("read") as (system, path):
            return system.get_file_info(path).type != fs.FileType.NotFound

    def listing(self) -> dict[str, float | None]:
        """The names in this folder, each with the time of its last change by the storage's own clock."""
        with self._access("list") as (system, path):
            entries = system.get_file_info(fs.FileSelector(path, allow_not_found=True))
        return {entry.base_name: entry.mtime and entry.mtime.timestamp() for entry in entries}

    def read(self) -> bytes:
        with self._access("read") as (system, path), system.open_input_stream(path, compression=None) as stream:
            return stream.read()

    def write(self, content: bytes | pa.Buffer) -> None:
        if self.is_local:
            with self.drafted() as draft:
                draft.write_bytes(content)
            return
        with self._access("write") as (system, path), system.open_output_stream(path, compression=None) as stream:
            stream.write(content)  # S3 shows it only once closed.

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        """For a local file: a path to write, which then takes this one's place."""
        with self._access("write") as (_, path):
            target = Path(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{uuid.uuid4().hex}.draft")
            try:
                draft.touch()
                mode = draft.stat().st_mode  # The umask's, which a writer that replaces the draft would lose.
                yield draft
                with suppress(PermissionError):  # Some shared file systems have no modes.
                    draft.chmod(mode)
                with draft.open("r+b") as file:
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def delete(self) -> None:
        with self._access("delete") as (system, path), suppress(FileNotFoundError):
            system.delete_file(path)

    def delete_drafts(self) -> None:
        """Those that killed writers have left under this folder, to which nobody may now be writing."""
        for draft in list(Path(self.address).rglob(".*.draft")) if self.is_local else ():
            for file in (*draft.parent.glob(".tmp??????"), draft):  # safetensors makes one of its own.
                Location(str(file)).delete()

    def write_json(self, record: Mapping[str, Any], *, version: int) -> None:
        self.write(json.dumps({"version": version, **record}, indent=1).encode() + b"\n")

    def read_json(self, *, version: int) -> dict[str, Any]:
        return versioned_json(self.read(), self, version=version)


def versioned_json(content: bytes | str, source: Location, *, version: int) -> dict[str, Any]:
    """A stored record without its `version`, which must be the one that this code reads."""
    try:
        record = json.loads(content)
        found = record.pop("version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedFileError(f"{source} is damaged, or was not written by rayworld") from None
    if found != version:
        raise StorageError(f"{source} has format version {found}, and this rayworld reads {version}; upgrade rayworld")
    return record
