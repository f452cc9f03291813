"""A bounded replay whose rows stay on disk: a ring in a scratch file, from which each window is one read."""

import os
import tempfile
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

from rayworld.base.errors import StorageError
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.dreamer.settings import ReplaySettings, TrainSettings

Rows = NDArray[np.void]
Places = NDArray[np.int64]
_LEAD_UP = 0.75  # Of the windows drawn for a reward, the share that is from anywhere before it in its episode.


class Batch(NamedTuple):
    """Windows, as `[T, B, ...]`. A row holds a frame, and the action and the reward that led to it."""

    image: NDArray[np.uint8]
    action: NDArray[np.int64]  # -1 in an episode's first row
    reward: NDArray[np.float32]
    to_go: NDArray[np.float32]  # The discounted sum of squashed rewards from this row on.
    is_terminal: NDArray[np.bool_]
    advice: NDArray[np.int64]  # The action to imitate here, or -1.

    @classmethod
    def of(cls, windows: Rows) -> "Batch":
        return cls(*(np.ascontiguousarray(windows[name].swapaxes(0, 1)) for name in cls._fields))


class Replay:
    """A row's place is its number among all that were ever added."""

    def __init__(self, settings: ReplaySettings, train: TrainSettings, image: tuple[int, ...]) -> None:
        self._settings, self._length, self._discount = settings, train.length, train.discount
        kinds = ((np.uint8, image), np.int64, np.float32, np.float32, np.bool_, np.int64)
        self._row = np.dtype(list(zip(Batch._fields, kinds, strict=True)))
        # Read and written by position, not mapped, so that none of it counts as this process's memory.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._bounds, self._rewarded = np.zeros(1, np.int64), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return int(self._bounds[-1] - self._bounds[0])

    def takes(self, episode: Recording) -> bool:
        return self._settings.draw == "rows" or len(episode.actions) > self._length

    def add(self, episode: Recording, *, bonus: ArrayLike = 0, advice: ArrayLike = NO_ACTION) -> None:
        """`bonus` is added to the rewards."""
        rows, capacity = self._rows_of(episode, bonus, advice)[-self._settings.capacity :], self._settings.capacity
        start = int(self._bounds[-1])
        room = capacity - start % capacity
        try:
            for part, place in ((rows[:room], start % capacity), (rows[room:], 0)):
                self._file.seek(place * self._row.itemsize)
                self._file.write(part.tobytes())
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"cannot keep the replay in {tempfile.gettempdir()}: {error.strerror}; "
                "point TMPDIR to a larger disk, or lower replay.capacity"
            ) from None
        end = start + len(rows)
        self._bounds = np.append(self._bounds[np.searchsorted(self._bounds, end - capacity) :], end)
        rewarded = self._rewarded[np.searchsorted(self._rewarded, self._bounds[0]) :]
        self._rewarded = np.append(rewarded, start + np.flatnonzero(episode.rewards[-capacity:] > 0))

    def _rows_of(self, episode: Recording, bonus: ArrayLike, advice: ArrayLike) -> Rows:
        rows = np.zeros(len(episode.actions), self._row)
        rows["image"], rows["action"], rows["reward"] = episode.images, episode.actions, np.add(episode.rewards, bonus)
        rows["advice"] = advice
        rows["is_terminal"] = episode.lost_life & self._settings.mortal
        rows["is_terminal"][-1] |= episode.terminated
        for life in np.split(rows, np.flatnonzero(rows["is_terminal"][:-1]) + 1):
            life["to_go"] = lfilter([1], [1, -self._discount], np.tanh(life["reward"][::-1]))[::-1]
        return rows

    def windows(self, count: int, rng: np.random.Generator) -> Rows:
        """`[count, length]` rows. A window of a shorter episode runs on into the next."""
        favoured = round(count * self._settings.rewarded) if len(self._rewarded) else 0
        starts = np.concatenate([self._anywhere(count - favoured, rng), self._near_rewards(favoured, rng)])
        windows = np.empty((count, self._length), self._row)
        for window, start in zip(windows, starts.tolist(), strict=True):
            self._read(window, start)
        return windows

    def _anywhere(self, count: int, rng: np.random.Generator) -> Places:
        """An episode's closing window takes the chances of all the starts that would pass its end."""
        bounds = self._bounds
        if self._settings.draw == "rows":
            places = rng.integers(bounds[0], bounds[-1], count)
            return self._within_episode(places, places - rng.integers(self._length, size=count))
        episodes = rng.integers(len(bounds) - 1, size=count)
        return self._within_episode(bounds[episodes], rng.integers(bounds[episodes], bounds[episodes + 1] + 1))

    def _near_rewards(self, count: int, rng: np.random.Generator) -> Places:
        places = rng.choice(self._rewarded, count)
        firsts = self._bounds[np.searchsorted(self._bounds, places, side="right") - 1]
        ends = np.where(rng.random(count) < _LEAD_UP, rng.integers(firsts, places + 1), places)
        return self._within_episode(places, ends - rng.integers(1, self._length, size=count))

    def _within_episode(self, places: Places, starts: Places) -> Places:
        """The nearest starts whose windows lie in the episodes of `places`."""
        following = np.searchsorted(self._bounds, places, side="right")
        return np.maximum(np.minimum(starts, self._bounds[following] - self._length), self._bounds[following - 1])

    def _read(self, window: Rows, place: int) -> None:
        """After the newest row comes the oldest."""
        capacity, first, end = self._settings.capacity, int(self._bounds[0]), int(self._bounds[-1])
        while len(window):
            count = min(len(window), end - place, capacity - place % capacity)
            os.preadv(self._file.fileno(), [window[:count].view(np.uint8).data], place % capacity * self._row.itemsize)
            window, place = window[count:], place + count if place + count < end else first
