"""What one explorer knows of the archive, so that it need only report visits that may be better.

It is consulted between an emulator's steps, when little of it is in the processor's cache. So it is a single array,
addressed by the keys themselves.
"""

import numpy as np

from rayworld.base.kernel import kernel
from rayworld.explore.cells import Keys
from rayworld.explore.messages import NEWS
from rayworld.explore.tree import Rows

Rank = tuple[float, float, int]
"""A visit's score, its safety, and minus its length: the greater is the better."""
_ROW = np.dtype([*NEWS.descr, ("met_in", np.int64), ("touched_in", np.int64)])


class Mirror:
    def __init__(self) -> None:
        self._rows, self._size = np.zeros(1 << 12, _ROW), 0
        self._walk = self._spell = 0

    def _make_room(self, keys: int) -> None:
        while 2 * (self._size + keys) > len(self._rows):
            self._rows = _doubled(self._rows)

    def hear(self, news: Rows) -> None:
        self._make_room(len(news))
        self._size += _hear(self._rows, news)

    def begin_walk(self) -> None:
        self._walk = self._spell = self._spell + 1

    def begin_spell(self) -> None:
        """The walk's score has risen, so that it meets every cell anew."""
        self._spell += 1

    def meet(self, keys: Keys, rank: Rank) -> tuple[Keys, Keys, bool]:
        """The cells that this walk has not touched before, those that it betters, and if any is new at this score."""
        self._make_room(len(keys))
        touched, bettered, is_news, added = _meet(self._rows, keys, rank, self._walk, self._spell)
        self._size += added
        return touched, bettered, is_news

    def claim(self, keys: Keys, rank: Rank) -> Keys:
        """Of keys that have been met, those for which this is now the best visit known."""
        return _claim(self._rows, keys, rank)


@kernel
def _place(rows: Rows, key: int) -> tuple[int, bool]:
    """The key's row, and whether it has just been added. The key 0 marks a free row."""
    place = key & (len(rows) - 1)
    while rows[place].key and rows[place].key != key:
        place = (place + 1) & (len(rows) - 1)
    is_free = not rows[place].key
    if is_free:
        rows[place].key, rows[place].score = key, -np.inf
    return place, is_free


@kernel
def _doubled(rows: Rows) -> Rows:
    doubled = np.zeros(2 * len(rows), _ROW)
    for row in rows:
        if row.key:
            doubled[_place(doubled, row.key)[0]] = row
    return doubled


@kernel
def _hear(rows: Rows, news: Rows) -> int:
    added = 0
    for item in news:
        place, is_added = _place(rows, item.key)
        rows[place].score, rows[place].safety, rows[place].length = item.score, item.safety, item.length
        added += is_added
    return added


@kernel
def _meet(rows: Rows, keys: Keys, rank: Rank, walk: int, spell: int) -> tuple[Keys, Keys, bool, int]:
    touched, bettered, is_news, added = np.zeros(len(keys), np.bool_), np.zeros(len(keys), np.bool_), False, 0
    for index in range(len(keys)):
        place, is_added = _place(rows, keys[index])
        row, added = rows[place], added + is_added
        if row.met_in != spell and row.score <= rank[0]:  # A cell loses no promise by being passed with a lower score.
            touched[index], bettered[index] = row.touched_in != walk, rank > (row.score, row.safety, -row.length)
            row.touched_in, is_news = walk, is_news or row.score < rank[0]
        row.met_in = spell
    return keys[touched], keys[bettered], is_news, added


@kernel
def _claim(rows: Rows, keys: Keys, rank: Rank) -> Keys:
    won = np.zeros(len(keys), np.bool_)
    for index in range(len(keys)):
        row = rows[_place(rows, keys[index])[0]]
        if rank > (row.score, row.safety, -row.length):
            row.score, row.safety, row.length, won[index] = rank[0], rank[1], -rank[2], True
    return keys[won]
