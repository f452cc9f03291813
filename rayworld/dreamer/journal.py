"""The replay's lasting copy: compressed files in the run's folder, from which a new learner fills its own."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from rayworld.data.dataset import Dataset, Shard, write_table
from rayworld.data.recordings import Recording, read_recordings
from rayworld.data.storage import Location

SHARD_BYTES = 16_000_000


class Journal:
    """A checkpoint lists the files that belong to it, so a file is written before it is listed and deleted after."""

    def __init__(self, folder: Location, about: Mapping[str, Any], capacity: int) -> None:
        self._folder, self._about, self._capacity = folder, about, capacity
        self._shards: list[Shard] = []
        self._unwritten: list[pa.Table] = []
        self._unwritten_bytes = 0

    def reopen(self, folder: Location, shards: Sequence[Sequence[Any]]) -> Iterator[Recording]:
        """The episodes that a checkpoint lists. Another run's files are copied, since it may delete them."""
        self._shards = [Shard(*shard) for shard in shards]
        if folder != self._folder:
            for shard in self._shards:
                (self._folder / shard.file).write((folder / shard.file).read())
        return read_recordings(Dataset(self._folder, self._about, tuple(self._shards)))

    def add(self, episode: Recording) -> None:
        self._unwritten.append(episode.as_table())
        self._unwritten_bytes += self._unwritten[-1].nbytes
        if self._unwritten_bytes >= SHARD_BYTES:
            self._write()

    def commit(self) -> list[Shard]:
        """Write all that was added, and return the files that hold what a full replay would."""
        if self._unwritten:
            self._write()
        rows = [shard.frames + shard.episodes for shard in self._shards]
        surplus = sum(rows) - self._capacity
        while rows and rows[0] <= surplus:
            surplus -= rows.pop(0)
            del self._shards[0]
        return self._shards

    def tidy(self) -> None:
        """Delete every file but those of the last `commit`, once a checkpoint lists them."""
        for name in self._folder.listing().keys() - {shard.file for shard in self._shards}:
            (self._folder / name).delete()

    def _write(self) -> None:
        table, episodes = pa.concat_tables(self._unwritten), len(self._unwritten)
        shard = Shard(f"{uuid.uuid4().hex}.parquet", table.num_rows - episodes, episodes)
        write_table(self._folder / shard.file, table, self._about)
        self._shards.append(shard)
        self._unwritten, self._unwritten_bytes = [], 0
