"""Which environment to play."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class OwnGame:
    id: str  # ID or MODULE:ID, as the user typed it.
    code: str = ""  # A digest of its source and, if it is deterministic, of a trial of random play.
    moves: tuple[str, ...] = ()
    turns: int = 0  # Its time limit, if it is registered with one.
    split: str = "train"
    options: tuple[tuple[str, Any], ...] = ()  # These and the split go only to one that is registered with them.

    @property
    def variant(self) -> str:
        return "own"

    def describe(self) -> dict[str, Any]:
        return {"id": self.id, "code": self.code, "moves": list(self.moves), "split": self.split}
