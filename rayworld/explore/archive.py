"""The archive: cells, the trajectories that reach them, and the choice of where to go next."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rayworld.base.arrays import starts_of
from rayworld.data.tensors import TensorFile, columns_of, rows_of
from rayworld.explore.cells import Grid
from rayworld.explore.lottery import Lottery
from rayworld.explore.messages import Finds
from rayworld.explore.settings import SelectSettings
from rayworld.explore.table import CELL, CURRENT, FORMER, SPENT, CellTable, Slots
from rayworld.explore.tree import NODE, ActionTree, Nodes, Rows
from rayworld.explore.weights import FORGETTING, weigh

ENDINGS_KEPT = 512
"""Of lost lives, and as many again of finished games."""
FORMER_KEPT = 50_000
_RECORDS_KEPT = 32  # Older ones are all weighed alike.


class Best(NamedTuple):
    score: float
    length: int
    node: int


class Archive:
    """Slot 0 is the reset, which can always be chosen."""

    def __init__(self, select: SelectSettings, grid: Grid, reset_seed: int) -> None:
        self.grid, self.tree, self._select = grid, ActionTree(), select
        self.best = Best(0.0, 0, self.tree.reset(reset_seed))
        self.snapshots: dict[int, bytes] = {}
        self.endings = np.zeros((2, ENDINGS_KEPT), np.int32)  # By whether the game is over; 0 is an empty place.
        self._endings_seen, self._records = np.zeros(2, np.int64), np.zeros(1)
        reset = np.zeros(1, CELL)
        reset["node"], reset["safety"], reset["share"] = self.best.node, 1, 1
        self._hold(reset)

    def _hold(self, cells: Rows) -> None:
        self._table, self._outdated = CellTable(cells), int(np.count_nonzero(cells["status"] != CURRENT))
        self._lottery = Lottery(weigh(cells, self._select, self._records))

    @property
    def cells(self) -> Rows:
        return self._table.rows

    def __len__(self) -> int:
        """The cells of the current grid."""
        return len(self.cells) - self._outdated - 1

    def choose(self, count: int, rng: np.random.Generator) -> Rows:
        """Cells as they were before this counted as a try."""
        slots, cells = self._lottery.draw(count, rng), self.cells
        chosen = cells[slots]
        for counter in ("seen", "chosen", "fruitless"):
            np.add.at(cells[counter], slots, 1)
        cells["status"][slots[chosen["status"] == FORMER]] = SPENT
        self._reweigh(slots)
        return chosen

    def add_paths(self, finds: Finds, parents: Nodes, rng: np.random.Generator) -> Rows:
        """Keep the walks' steps, their best visit and their ending. Returns the visits, with their nodes."""
        nodes, visits = self.tree.extend(parents, finds.step_bounds, finds.steps), finds.visits.copy()
        visits["node"] = nodes[visits["node"]]
        if len(visits):
            top = visits[np.lexsort((visits["length"], -visits["score"]))[0]]
            if (top["score"], -top["length"]) > (self.best.score, -self.best.length):
                self.best = Best(*top[["score", "length", "node"]].item())
        if finds.ending:
            step, kind = finds.ending[0], int(finds.ending[1])
            seen = self._endings_seen[kind] = self._endings_seen[kind] + 1
            place = seen - 1 if seen <= ENDINGS_KEPT else rng.integers(seen)  # Any has the same chance of staying.
            if place < ENDINGS_KEPT:
                self.endings[kind, place] = nodes[step]
        return visits

    def add_cells(self, finds: Finds, visits: Rows, start_keys: NDArray[np.int64]) -> tuple[Slots, Slots]:
        """Returns the slots that have changed, and those whose claims were refused."""
        forget = FORGETTING[self._select.weighting]
        slots, granted = self._table.claim(visits, finds.claim_bounds, finds.claims, forget)
        winners = np.unique(np.repeat(np.arange(len(visits)), np.diff(finds.claim_bounds))[granted])
        for winner, node in zip(winners.tolist(), visits["node"][winners].tolist(), strict=True):
            if finds.snapshots[winner]:
                self.snapshots[node] = finds.snapshots[winner]

        fruitful_walks = np.searchsorted(finds.step_bounds, finds.visits["node"][winners], side="right") - 1
        fruitful = self._table.find(start_keys[finds.origins[fruitful_walks]])
        self.cells["fruitless"][fruitful] = 0
        touched = self._table.find(finds.touched)
        self.cells["seen"][touched[touched >= 0]] += finds.touches[touched >= 0]

        top = visits["score"][winners].max(initial=-np.inf)
        if is_record := top > self._records[-1]:
            self._records = np.append(self._records, top)[-_RECORDS_KEPT:]
        if is_record or len(self.cells) > self._lottery.room:
            self._lottery = Lottery(weigh(self.cells, self._select, self._records))
        else:
            self._reweigh(np.concatenate([slots[granted], fruitful, touched[touched >= 0]]))
        return slots[granted], slots[~granted]

    def _reweigh(self, slots: Slots) -> None:
        self._lottery.set(slots, weigh(self.cells.take(slots), self._select, self._records))

    def change_grid(self, grid: Grid, rng: np.random.Generator) -> None:
        """The cells at the best score, and the likeliest others, stay until they have been chosen once more."""
        cells = self.cells[self.cells["status"] != SPENT]
        weights, is_behind = weigh(cells[1:], self._select, self._records), cells["score"][1:] < self._records[-1]
        likeliest = np.lexsort((-weights, is_behind))[:FORMER_KEPT]
        cells = cells[np.concatenate([[0], likeliest + 1])]
        # New keys, in case their grid should come back.
        cells["status"][1:], cells["key"][1:] = FORMER, rng.integers(1, 2**63, len(cells) - 1)
        self.grid = grid
        self._hold(cells)

    def prune(self, in_use: list[Nodes]) -> None:
        """Drop the steps and snapshots that nothing refers to any longer, and renumber `in_use` in place."""
        nodes = self.cells["node"]
        nodes[self.cells["status"] == SPENT] = nodes[0]
        referring = [nodes, self.endings.reshape(-1), *in_use]
        numbers = self.tree.prune(np.concatenate([*referring, [self.best.node]], dtype=np.int32))
        kept = [node for node in np.unique(nodes).tolist() if node in self.snapshots]
        self.snapshots = dict(zip(numbers[kept].tolist(), map(self.snapshots.__getitem__, kept), strict=True))
        self.best = self.best._replace(node=int(numbers[self.best.node]))
        for array in referring:
            array[:] = numbers[array]

    def export(self) -> TensorFile:
        """A copy, which later changes leave alone."""
        arrays = {
            **columns_of("cells", self.cells),
            **columns_of("tree", self.tree.rows),
            "snapshots.nodes": np.array(list(self.snapshots), np.int32),
            "snapshots.bounds": starts_of(list(map(len, self.snapshots.values()))),
            "snapshots.bytes": np.frombuffer(b"".join(self.snapshots.values()), np.uint8),
            "endings": self.endings.copy(),
            "endings.seen": self._endings_seen.copy(),
            "records": self._records,
        }
        return TensorFile(arrays, {"grid": self.grid._asdict(), "best": self.best._asdict()})

    @classmethod
    def restore(cls, stored: TensorFile, select: SelectSettings) -> Self:
        arrays, archive = stored.arrays, cls(select, Grid(**stored.about["grid"]), 0)
        archive.tree, archive.best = ActionTree(rows_of("tree", arrays, NODE)), Best(**stored.about["best"])
        pieces = np.split(arrays["snapshots.bytes"], arrays["snapshots.bounds"][1:-1])
        archive.snapshots = dict(zip(arrays["snapshots.nodes"].tolist(), map(bytes, pieces), strict=False))
        archive.endings, archive._endings_seen = arrays["endings"].copy(), arrays["endings.seen"].copy()
        archive._records = arrays["records"]
        archive._hold(rows_of("cells", arrays, CELL))
        return archive
