"""A model's answers so far, in arrays that compiled planners can walk."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rayworld.base.arrays import with_room
from rayworld.search.model import Model
from rayworld.search.states import Nodes

UNEXPANDED = -1
_MAX_OUTCOMES = 8_000_000  # 128 MB. Past it the graph starts again at the next move.


class Edges(NamedTuple):
    """The fields of `Outcomes`, for every node that has been expanded."""

    actions: int
    row_of: Nodes  # [nodes]; the row of a node's first action, or UNEXPANDED
    valid: NDArray[np.bool_]  # [nodes, actions]
    starts: NDArray[np.int64]
    child: Nodes
    chance: NDArray[np.float32]
    reward: NDArray[np.float32]
    ends: NDArray[np.float32]


class Graph:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._clear()

    def _clear(self) -> None:
        self._model.states.clear()
        self._rows = 0
        nodes, numbers = np.empty(0, np.int32), np.empty(0, np.float32)
        valid = np.empty((0, self._model.actions), np.bool_)
        self.edges = Edges(self._model.actions, nodes, valid, np.zeros(1, np.int64), nodes, numbers, numbers, numbers)

    @property
    def is_empty(self) -> bool:
        return self._rows == 0

    def roots(self, episodes: Nodes, states: NDArray[np.int8]) -> Nodes:
        if self.edges.starts[self._rows] > _MAX_OUTCOMES:
            self._clear()
        nodes = self._model.states.number(episodes, states)
        self._cover_all_nodes()
        return nodes

    def expand(self, nodes: Nodes) -> None:
        """Ask the model about these distinct, unexpanded nodes, in one batch."""
        outcomes, actions = self._model.expand(nodes), self._model.actions
        first, rows = self.edges.starts[self._rows], self._rows + len(nodes) * actions
        self._cover_all_nodes()
        row_of, valid, starts = self.edges.row_of, self.edges.valid, with_room(self.edges.starts, rows + 1)
        if outcomes.valid is not None:
            valid[outcomes.child] = outcomes.valid
        row_of[nodes] = np.arange(self._rows, rows, actions)
        starts[self._rows : rows + 1] = first + outcomes.starts
        columns = [with_room(column, starts[rows]) for column in self.edges[4:]]
        for column, added in zip(columns, outcomes[1:5], strict=True):
            column[first : starts[rows]] = added
        self._rows, self.edges = rows, Edges(actions, row_of, valid, starts, *columns)

    def _cover_all_nodes(self) -> None:
        edges, count = self.edges, self._model.states.count
        self.edges = edges._replace(
            row_of=with_room(edges.row_of, count, UNEXPANDED), valid=with_room(edges.valid, count, True)
        )
