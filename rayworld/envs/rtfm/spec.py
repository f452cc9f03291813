"""Which game of RTFM to play. Nothing here is compiled, so the command line can check its input at once."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rayworld.base.errors import InputError, require_choice
from rayworld.base.settings import parse_integer
from rayworld.data.scene import MAX_SIZE
from rayworld.envs.rtfm.wording import SIMPLE, Wording, natural

PAPER_VARIANTS = tuple(
    f"{monsters}-{language}{order}"
    for monsters in ("one", "two")
    for language in ("sl", "nl")
    for order in ("", "-shuffle")
)
VARIANTS = (*PAPER_VARIANTS, *(f"{variant}-groups" for variant in PAPER_VARIANTS))
HARDEST = "two-nl-shuffle"
SPLITS = ("train", "val", "test")
MOVES = ("stay", "up", "down", "left", "right")
ACTIONS = len(MOVES)
PAPER_SIZE = 6
MIN_SIZE = 5  # The smallest floor with room for five pieces.
EXACT_SIZE = 6  # In a larger room the solver samples where the items lie.
LARGEST_SOLVED = {1: 24, 2: 12}
"""The largest room that is solved, by number of monsters; the work grows as size to the sixth and eighth power."""


def has_natural_language(variant: str) -> bool:
    return "-nl" in variant


@dataclass(frozen=True, kw_only=True)
class GameSpec:
    variant: str = HARDEST
    size: int = PAPER_SIZE
    split: str = "train"
    wording: Wording | None = None  # Replaces the built-in `nl` templates.

    def __post_init__(self) -> None:
        require_choice("variant", self.variant, VARIANTS)
        require_choice("split", self.split, SPLITS)
        object.__setattr__(self, "size", parse_integer("size", self.size, MIN_SIZE, MAX_SIZE))
        if self.wording and not self.natural_language:
            raise InputError(f"a wording applies to the nl variants only, and {self.variant} has fixed sentences")

    @property
    def moves(self) -> tuple[str, ...]:
        return MOVES

    @property
    def monsters(self) -> int:
        return 1 if self.variant.startswith("one") else 2

    @property
    def natural_language(self) -> bool:
        return has_natural_language(self.variant)

    @property
    def shuffled(self) -> bool:
        return "-shuffle" in self.variant

    @property
    def groups(self) -> bool:
        return self.variant.endswith("-groups")

    @property
    def templates(self) -> Wording:
        return self.wording or (natural() if self.natural_language else SIMPLE)

    @classmethod
    def described(cls, about: Mapping[str, Any]) -> "GameSpec":
        """The inverse of `describe`."""
        spec = cls(variant=about["variant"], size=about["size"], split=about["split"])
        return dataclasses.replace(spec, wording=Wording.parse(about["wording"])) if spec.natural_language else spec

    def describe(self) -> dict[str, Any]:
        """Everything needed to deal this game again, as JSON values."""
        return {
            "id": "rayworld/RTFM-v0",
            "variant": self.variant,
            "size": self.size,
            "split": self.split,
            "wording": self.templates.describe(),
        }
