"""When an archive changes its grid."""

from dataclasses import dataclass

from rayworld.base.errors import RayworldError
from rayworld.explore.cells import Grid
from rayworld.explore.settings import CellSettings

FIRST_SEARCH, SEARCH_EVERY, SEARCH_ABOVE_CELLS = 10_000, 10_000_000, 50_000
STALL_STEPS, STALL_ROUNDS, STALL_GROWTH, FINER_SCENES = 250_000, 20, 1.05, 2
FAINT_STALL_STEPS, FEW_TILES, DEEPEST = 100_000, 10_000, 128
MOST_TILES, MOST_CELLS = 1_000_000, 10_000_000


@dataclass
class Regridding:
    """What the decisions need to remember."""

    next_search: int = FIRST_SEARCH
    advanced_at: int = 0  # The step at which the score last rose, or the archive had clearly grown.
    cells: int = 0
    score: float = 0.0

    def wants_search(self, settings: CellSettings, steps: int, cells: int) -> bool:
        return settings.kind == "dynamic" and (steps >= self.next_search or cells > SEARCH_ABOVE_CELLS)

    def searched(self, steps: int) -> None:
        self.next_search = steps + SEARCH_EVERY

    def review(
        self, settings: CellSettings, grid: Grid, *, steps: int, cells: int, score: float, under_way: int = 0
    ) -> Grid:
        """Tiles stall when what moves is too faint to show, or when two screens pass for one scene.

        They flood when one screen makes scenes without end. `under_way` is the steps in the explorers' hands:
        however many those are, a grid gets several rounds of them to prove itself.
        """
        if cells > MOST_CELLS:
            raise RayworldError(f"the archive has passed its limit of {MOST_CELLS:,} cells; choose coarser cells")
        if score > self.score or cells > STALL_GROWTH * self.cells:
            self.advanced_at, self.cells, self.score = steps, cells, score
        idle = steps - self.advanced_at if steps - self.advanced_at > STALL_ROUNDS * under_way else 0
        if grid.scene > 1 and cells > MOST_TILES:
            grid = grid._replace(scene=grid.scene - 1)
        elif grid.scene and cells < FEW_TILES and 2 * grid.depth <= DEEPEST and idle > FAINT_STALL_STEPS:
            grid = grid._replace(depth=2 * grid.depth)
        elif grid.scene and idle > STALL_STEPS:
            grid = grid._replace(scene=grid.scene + 1 if grid.scene < settings.scene + FINER_SCENES else settings.scene)
        else:
            return grid
        self.advanced_at, self.cells = steps, 0
        return grid
