"""Datasets of pixel games, in DreamerV2's layout: a row holds a frame, and the action and reward that led to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayworld.base.arrays import starts_of
from rayworld.data.dataset import Dataset, read_table
from rayworld.data.episodes import column, nest
from rayworld.data.storage import Location

NO_ACTION = -1
SCHEMA = pa.schema(
    [
        column("image", pa.large_binary(), "uint8 pixels, in the description's `image` shape"),
        column("action", pa.int16(), "the action that led here; -1 in an episode's first row"),
        column("reward", pa.float64(), "received on arrival; 0 in a first row"),
        column("lost_life", pa.bool_(), "whether the life counter fell on arrival"),
        column("is_first", pa.bool_(), "whether an episode starts here"),
        column("is_last", pa.bool_(), "whether an episode stops here, for any reason"),
        column("is_terminal", pa.bool_(), "whether the game is over"),
        column("seed", pa.int64(), "of the reset that the episode follows from"),
        column("lead_in", pa.list_(pa.int16()), "in a first row, the actions from that reset to here; else empty"),
        column("score", pa.float64(), "the sum of the rewards from that reset to here"),
    ]
)


class Recording(NamedTuple):
    """One episode. N steps make N + 1 rows."""

    images: NDArray[np.uint8]  # [N + 1, height, width, channels]
    actions: NDArray[np.int16]  # [N + 1]
    rewards: NDArray[np.float64]  # [N + 1]
    lost_life: NDArray[np.bool_]  # [N + 1]
    terminated: bool
    seed: int
    lead_in: NDArray[np.int16]
    score: float = 0.0  # At the first row.

    def shrunk(self, height: int, width: int) -> "Recording":
        from rayworld.data.image_kernels import shrink  # Deferred: those who only carry recordings need no numba.

        return self._replace(images=np.stack([shrink(image, height, width) for image in self.images]))

    def as_table(self) -> pa.Table:
        rows = np.arange(len(self.actions))
        is_first, is_last = rows == 0, rows == rows[-1]
        columns = [
            [image.tobytes() for image in self.images],
            *(self.actions, self.rewards, self.lost_life, is_first, is_last, is_last & self.terminated),
            np.full(len(rows), self.seed),
            nest(self.lead_in, is_first * len(self.lead_in)),
            self.score + self.rewards.cumsum(),
        ]
        return pa.table(columns, schema=SCHEMA)


def read_recordings(dataset: Dataset) -> Iterator[Recording]:
    for shard in dataset.shards:
        table = read_table(dataset.folder / shard.file, dataset.about, SCHEMA)
        bounds = starts_of(np.diff(np.flatnonzero(table["is_last"]), prepend=-1))
        for first, count in zip(bounds, np.diff(bounds), strict=False):
            rows = table.slice(first, count)
            pixels = np.frombuffer(bytearray().join(rows["image"].to_pylist()), np.uint8)
            yield Recording(
                images=pixels.reshape(count, *dataset.about["image"]),
                actions=rows["action"].to_numpy(),
                rewards=rows["reward"].to_numpy(),
                lost_life=rows["lost_life"].to_numpy(),
                terminated=rows["is_terminal"][-1].as_py(),
                seed=rows["seed"][0].as_py(),
                lead_in=rows["lead_in"][0].values.to_numpy(),
                score=rows["score"][0].as_py(),
            )


def best_recording(export: Location) -> Recording:
    """An archive's export starts with its best trajectory, as far as that fits, if any has beaten a score of 0."""
    return next(read_recordings(Dataset.open(export)))
