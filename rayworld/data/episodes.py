"""Episodes as arrays, and as the rows of an Arrow table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayworld.base.arrays import starts_of
from rayworld.data.scene import Poses, Scene

MAX_RESULTS = 32  # Distinct pairs of a reward and whether the game ends.
POSE_COLUMNS = ("x", "y", "place")


def column(name: str, kind: pa.DataType, meaning: str) -> pa.Field:
    return pa.field(name, kind, metadata={"meaning": meaning})


_FRAMES = pa.list_(pa.list_(pa.int8()))
SETUP_SCHEMA = pa.schema(
    [
        column("size", pa.int16(), "side of the room, wall included"),
        column("manual", pa.string(), "the episode's rules"),
        column("goal", pa.string(), "the episode's task"),
        column("names", pa.list_(pa.string()), "every object of the episode; the agent is first"),
    ]
)
SCHEMA = pa.schema(
    [
        *SETUP_SCHEMA,
        column("x", _FRAMES, "[frame][object]; one frame more than there are actions"),
        column("y", _FRAMES, "[frame][object]; grows downward"),
        column("place", _FRAMES, "[frame][object]; 0 absent, 1 on the floor, 2 held"),
        column("actions", pa.list_(pa.int16()), "[step]"),
        column("rewards", pa.list_(pa.float32()), "[step]"),
        column("terminated", pa.bool_(), "whether the last step ended the game, rather than a limit"),
        column("policy", pa.string(), "who played"),
        column("simulator_calls", pa.int64(), "steps of the true game that the policy's search used"),
    ]
)


def nest(values: pa.Array | NDArray[np.generic], lengths: NDArray[np.integer]) -> pa.ListArray:
    return pa.ListArray.from_arrays(starts_of(lengths).astype(np.int32), values)


def setup_of(scene: Scene) -> pa.Table:
    """What stays fixed through a scene's episode, as a table of one row."""
    return pa.table([[scene.size], [scene.manual], [scene.goal], [list(scene.names)]], schema=SETUP_SCHEMA)


@dataclass(frozen=True)
class Episodes:
    """A table with one row for each episode, and its steps as flat arrays. Objects are padded as absent."""

    table: pa.Table

    @classmethod
    def build(
        cls,
        setups: pa.Table,  # [E] rows of SETUP_SCHEMA
        *,
        lengths: NDArray[np.integer],  # [E]
        poses: Poses,  # [steps + E, N, 3]
        actions: NDArray[np.integer],  # [steps]
        rewards: NDArray[np.floating],  # [steps]
        terminated: NDArray[np.bool_],  # [E]
        policy: pa.Array,  # [E]
        simulator_calls: NDArray[np.integer],  # [E]
    ) -> Self:
        objects = np.repeat(pc.list_value_length(setups["names"]).to_numpy(), lengths + 1)
        real = np.arange(poses.shape[1]) < objects[:, None]
        frames = [nest(nest(poses[..., axis][real], objects), lengths + 1) for axis in range(len(POSE_COLUMNS))]
        steps = [nest(actions.astype(np.int16), lengths), nest(rewards.astype(np.float32), lengths)]
        return cls(pa.table([*setups.columns, *frames, *steps, terminated, policy, simulator_calls], schema=SCHEMA))

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(pa.concat_tables(part.table for part in parts))

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        return f"Episodes({len(self):,} episodes, {self.frames:,} transitions)"

    @cached_property
    def lengths(self) -> NDArray[np.int32]:  # [E]
        return pc.list_value_length(self.table["actions"]).to_numpy()

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """[E + 1]: each episode's first step. Its first frame in `poses` is that plus its own index."""
        return starts_of(self.lengths)

    @property
    def frames(self) -> int:
        """The number of transitions, which is how the Reader paper counts frames."""
        return int(self.starts[-1])

    @property
    def episode_of_step(self) -> NDArray[np.int32]:  # [steps]
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @property
    def frame_before_step(self) -> NDArray[np.int64]:
        """[steps]: the row of `poses` in which each step starts. It ends in the next."""
        return np.arange(self.frames, dtype=np.int64) + self.episode_of_step

    @cached_property
    def actions(self) -> NDArray[np.int16]:  # [steps]
        return pc.list_flatten(self.table["actions"]).to_numpy()

    @cached_property
    def rewards(self) -> NDArray[np.float32]:  # [steps]
        return pc.list_flatten(self.table["rewards"]).to_numpy()

    @cached_property
    def terminated(self) -> NDArray[np.bool_]:  # [E]
        return self.table["terminated"].to_numpy()

    @property
    def won(self) -> NDArray[np.bool_]:  # [E]
        return self.terminated & (self.rewards[self.starts[1:] - 1] > 0)

    @property
    def simulator_calls(self) -> int:
        return int(self.table["simulator_calls"].to_numpy().sum())

    @cached_property
    def poses(self) -> Poses:  # [steps + E, N, 3]
        objects = np.repeat(pc.list_value_length(self.table["names"]).to_numpy(), self.lengths + 1)
        real = np.arange(objects.max()) < objects[:, None]
        poses = np.zeros((*real.shape, len(POSE_COLUMNS)), np.int8)
        for axis, name in enumerate(POSE_COLUMNS):
            poses[..., axis][real] = pc.list_flatten(self.table[name], recursive=True).to_numpy()
        return poses

    def scenes(self, index: int) -> list[Scene]:
        """An episode's frames."""
        (setup,) = self.table.select(SETUP_SCHEMA.names).slice(index, 1).to_pylist()
        frames = self.poses[self.starts[index] + index : self.starts[index + 1] + index + 1, : len(setup["names"])]
        return [Scene(**setup, poses=poses) for poses in frames]

    def first(self, frames: int) -> Self:
        """The first `frames` transitions; the episode in which they end is cut off there."""
        whole = int(np.searchsorted(self.starts, frames, side="right")) - 1
        kept = self.table.slice(0, whole)
        if whole < len(self) and (steps := frames - int(self.starts[whole])):
            row = self.table.slice(whole, 1).to_pylist()[0]
            row |= {name: row[name][: steps + 1] for name in POSE_COLUMNS}
            row |= {"actions": row["actions"][:steps], "rewards": row["rewards"][:steps], "terminated": False}
            kept = pa.concat_tables([kept, pa.Table.from_pylist([row], schema=kept.schema)])
        return type(self)(kept)
