"""A dataset: a folder of Parquet files of episodes, and a manifest that lists them."""

import json
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from rayworld.base.errors import DamagedFileError, InputError
from rayworld.base.fingerprint import digest
from rayworld.data.episodes import SCHEMA, Episodes
from rayworld.data.storage import Location, versioned_json

VERSION = 1
MANIFEST = "_dataset.json"  # Parquet readers pass over names that start with an underscore.
_MARK, _BLANK = b"crc32 of the rest: ", b"00000000"


class Shard(NamedTuple):
    file: str
    frames: int
    episodes: int


def shard_name(index: int) -> str:
    return f"part-{index:05}.parquet"


def _checksum(content: bytes | bytearray, at: int) -> bytes:
    """Of the whole file but its own digits. Parquet's checksums leave out the headers and the footer."""
    view = memoryview(content)
    return b"%08x" % zlib.crc32(view[at + len(_BLANK) :], zlib.crc32(view[:at]))


def write_table(file: Location, table: pa.Table, about: Mapping[str, Any]) -> None:
    """Each file repeats the dataset's description, so that it still makes sense alone."""
    table = table.replace_schema_metadata({"rayworld": json.dumps({"version": VERSION, **about})})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, table.schema, compression="zstd", write_statistics=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"rayworld.checksum": _MARK + _BLANK})
    content = bytearray(sink.getvalue())
    at = content.rfind(_MARK) + len(_MARK)
    content[at : at + len(_BLANK)] = _checksum(content, at)
    file.write(content)


def read_table(file: Location, about: Mapping[str, Any], schema: pa.Schema) -> pa.Table:
    """The file must have this description, and these columns."""
    content = file.read()
    at = content.rfind(_MARK) + len(_MARK)
    if content[at : at + len(_BLANK)] != _checksum(content, at):
        raise DamagedFileError(f"{file} is damaged, or was not written by rayworld: its checksum does not match")
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    if versioned_json((table.schema.metadata or {}).get(b"rayworld", b""), file, version=VERSION) != about:
        raise DamagedFileError(f"{file} belongs to another dataset")
    if not table.schema.equals(schema):
        raise DamagedFileError(f"{file} does not have the columns of this kind of dataset")
    return table.replace_schema_metadata()


def read_episodes(file: Location, about: Mapping[str, Any]) -> Episodes:
    return Episodes(read_table(file, about, SCHEMA))


@dataclass(frozen=True)
class Dataset:
    folder: Location
    about: Mapping[str, Any]  # The game, its number of actions, and how the episodes were collected.
    shards: tuple[Shard, ...] = ()

    @classmethod
    def open(cls, folder: Location) -> Self:
        if not (folder / MANIFEST).exists():
            raise InputError(f"{folder} is not a dataset: it has no {MANIFEST}. A study keeps its datasets in OUT/data")
        record = (folder / MANIFEST).read_json(version=VERSION)
        if record.pop("digest", None) != digest(record):
            raise DamagedFileError(f"{folder / MANIFEST} is damaged: its digest does not match")
        try:
            return cls(folder, record["about"], tuple(Shard(**shard) for shard in record["shards"]))
        except (KeyError, TypeError):
            raise DamagedFileError(f"{folder / MANIFEST} is damaged") from None

    def save(self) -> None:
        record = {"about": self.about, "shards": [shard._asdict() for shard in self.shards]}
        (self.folder / MANIFEST).write_json(record | {"digest": digest(record)}, version=VERSION)

    @property
    def frames(self) -> int:
        return sum(shard.frames for shard in self.shards)

    def require_files(self, what: str) -> None:
        """Refuse a user's dataset that lacks a file which it lists."""
        files = self.folder.listing()
        if missing := [shard.file for shard in self.shards if shard.file not in files]:
            raise InputError(f"the {what} {self.folder} lacks {missing[0]}")

    def read(self, frames: int) -> Iterator[Episodes]:
        """The first `frames` transitions of a dataset of scenes, one shard at a time."""
        if frames > self.frames:
            raise DamagedFileError(f"{self.folder / MANIFEST} lists {self.frames:,} frames, and {frames:,} are needed")
        for shard in self.shards:
            if frames <= 0:
                return
            # A larger budget rewrites the last shard with the same start, so a file may hold more than is listed.
            episodes = read_episodes(self.folder / shard.file, self.about)
            if episodes.frames < shard.frames:
                raise DamagedFileError(f"{self.folder / shard.file} holds fewer frames than {MANIFEST} lists")
            yield episodes.first(min(frames, shard.frames))
            frames -= shard.frames
