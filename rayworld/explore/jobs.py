"""Pieces of work for the actors of an exploration. They can be described without importing numba or torch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rayworld.data.storage import Location
from rayworld.explore.settings import ExploreSettings

if TYPE_CHECKING:
    from rayworld.explore.keeper import Keeper
    from rayworld.explore.training import PolicyTraining

ARCHIVE, POLICY, DATASET = "archive.safetensors", "policy.safetensors", "dataset"
BEST_GIF, CURVE, SHEET = "best.gif", "curve.png", "cells.png"


@dataclass(frozen=True, kw_only=True)
class ExploreJob:
    settings: ExploreSettings  # With no `auto` or -1 left in them.
    folder: Location
    relatives: tuple[Location, ...] = ()  # Folders of runs that differ only in their budget or their export.
    explorers: int = 1  # That will share the budget.

    def start(self) -> "Keeper":
        from rayworld.explore.keeper import Keeper

        return Keeper(self)


@dataclass(frozen=True, kw_only=True)
class PolicyJob:
    exploration: ExploreJob
    actions: int
    gpu: bool = False

    def start(self) -> "PolicyTraining":
        from rayworld.explore.training import PolicyTraining

        return PolicyTraining(self)


@dataclass(frozen=True)
class ExportJob:
    exploration: ExploreJob
