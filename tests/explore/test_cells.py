import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayworld.base.errors import RayworldError
from rayworld.data.image_kernels import shrink
from rayworld.explore.cells import Grid
from rayworld.explore.grid_search import merit, search_grid
from rayworld.explore.regrid import Regridding
from rayworld.explore.settings import CellSettings

sides = st.integers(1, 24)


@given(sides, sides, st.integers(1, 4), sides, sides)
def test_shrinking_averages_areas(rows, columns, channels, height, width):
    image = np.random.default_rng(rows).integers(256, size=(rows, columns, channels), dtype=np.uint8)
    h, w = min(height, rows), min(width, columns)
    means = image.repeat(h, 0).repeat(w, 1).reshape(h, rows, w, columns, channels).mean((1, 3))
    assert np.abs(shrink(image, height, width) - means).max() <= 0.5


def screen(*sprites, background=0):
    frame = np.full((210, 160, 1), background, np.uint8)
    for x, y, shade in sprites:
        frame[y : y + 15, x : x + 8] = shade
    return frame


def test_a_whole_frame_is_one_cell_at_the_papers_levels():
    keys = [Grid(11, 8, 8).keys(screen(background=shade)).item() for shade in (0, 31, 32, 63, 64)]
    assert keys[0] == keys[1] != keys[2] == keys[3] != keys[4]


def test_places_of_two_sprites_add_up_as_tiles_and_multiply_as_frames():
    frames = [screen((10 * a, 0, 200), (10 * b, 150, 100)) for a in range(16) for b in range(16)]
    assert len(np.unique([Grid(16, 14, 16).keys(frame) for frame in frames])) == 16 * 16
    assert len(np.unique([Grid(16, 14, 16, scene=4).keys(frame) for frame in frames])) == 16 * 14 + 16 + 16


def test_a_new_shade_or_a_second_thing_of_it_makes_another_scene():
    frames = [screen(), screen((0, 0, 90)), screen((0, 0, 90), (20, 0, 90))]
    assert len(np.unique([Grid(16, 14, 16, scene=4).keys(frame) for frame in frames])) == 3 * 16 * 14


def test_the_search_finds_an_even_split_into_an_eighth_as_many_cells():
    frames = [np.full((12, 12, 1), shade, np.uint8) for shade in range(0, 255, 4)]
    assert merit(Grid(1, 1, 2), frames[:20]) == 0
    assert merit(Grid(1, 1, 2), frames) == pytest.approx(1 / np.sqrt(1.75))
    assert search_grid(frames, Grid(3, 3, 50), np.random.default_rng(0)).depth == 8


def test_scenes_get_finer_on_a_stall_and_coarser_in_a_flood():
    regridding, grid, scenes = Regridding(), Grid(16, 14, 16, 4), []
    for steps, cells, score in [
        (0, 10_000, 0),
        (200_000, 10_000, 1),
        (400_000, 20_000, 1),
        (600_000, 20_500, 1),
        *((steps, 20_500, 1) for steps in range(700_000, 1_900_000, 200_000)),
        (1_900_000, 1_000_001, 1),
    ]:
        grid = regridding.review(CellSettings(), grid, steps=steps, cells=cells, score=score)
        scenes.append(grid.scene)
    assert scenes == [4, 4, 4, 4, 5, 5, 5, 6, 6, 6, 5]
    faint = [regridding.review(CellSettings(), grid, steps=steps, cells=500, score=1) for steps in (2e6, 2.2e6)]
    assert regridding.review(CellSettings(), grid, steps=9e6, cells=0, score=1, under_way=10**6) == grid
    assert faint == [grid, grid._replace(depth=32)]
    assert regridding.review(CellSettings(), Grid(11, 8, 8), steps=10**9, cells=1, score=0) == Grid(11, 8, 8)
    with pytest.raises(RayworldError, match="limit of 10,000,000 cells"):
        regridding.review(CellSettings(), Grid(11, 8, 8), steps=0, cells=10**7 + 1, score=0)
