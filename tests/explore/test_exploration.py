import dataclasses
import shutil

import numpy as np
import pandas
import PIL.Image
import pytest

from rayworld import InputError
from rayworld.base.errors import DamagedFileError
from rayworld.data.tensors import columns_of
from rayworld.envs.pixels.opening import open_game
from rayworld.explore import regrid, snapshots
from rayworld.explore.cells import Grid
from rayworld.explore.explorer import Explorer
from rayworld.explore.products import make_products
from tests.exploring import (
    CORRIDOR,
    DOOR_KEY,
    MONTEZUMA,
    assert_all_replays,
    bare_game,
    explore_here,
    job_for,
    recordings_of,
)
from tests.games import Corridor
from tests.support import same_arrays


def explore_and_export(folder, explorers=1, **settings):
    job = job_for(folder, **settings)
    return explore_here(job, explorers).finish() | make_products(job)


@pytest.fixture(scope="module")
def private_eye(tmp_path_factory):
    """A game whose first rewards, good and bad, are near."""
    folder = tmp_path_factory.mktemp("private-eye")
    return folder, explore_and_export(folder, 2, env="ALE/PrivateEye-v5", steps=8_000, export__steps=2_500)


def test_snapshots_lead_to_trajectories_that_replay_in_a_bare_emulator(private_eye):
    folder, found = private_eye
    assert (found["steps"], found["return_steps"]) == (8_000, 0)
    assert found["best_score"] >= 100
    assert_all_replays(folder, found, bare_game("ALE/PrivateEye-v5"))


def test_the_export_fills_its_budget_with_few_repeated_steps(private_eye):
    folder, found = private_eye
    episodes = recordings_of(folder)
    steps = [
        (*episode.lead_in, *episode.actions[1 : row + 1])
        for episode in episodes
        for row in range(1, len(episode.actions))
    ]
    assert len(steps) == found["export"]["steps"] == 2_500
    assert len(set(steps)) == found["export"]["distinct_steps"] > 0.7 * len(steps)
    assert min(len(episode.actions) for episode in episodes) < 20
    rows = pandas.read_parquet(folder / "dataset")
    assert (len(rows), rows.is_first.sum(), rows.is_last.sum()) == (2_500 + len(episodes), *[len(episodes)] * 2)


def test_exported_frames_are_dreamers(private_eye):
    episode, env = (
        max(recordings_of(private_eye[0]), key=lambda each: len(each.lead_in)),
        bare_game("ALE/PrivateEye-v5"),
    )
    env.reset(seed=episode.seed)
    ale, frames = env.unwrapped.ale, []
    for action in (*episode.lead_in, *episode.actions[1:]):
        ticks = [(ale.act(ale.getMinimalActionSet()[action]), ale.getScreenGrayscale())[1] for _ in range(4)]
        frames.append(np.maximum(*ticks[2:]))
    for frame, image in zip(frames[len(episode.lead_in) - 1 :], episode.images, strict=True):
        means = frame.repeat(32, 0).repeat(2, 1).reshape(64, 105, 64, 5).mean((1, 3))
        assert np.abs(image[..., 0] - means).max() <= 0.5


def test_pictures_are_made(private_eye):
    folder, found = private_eye
    with PIL.Image.open(folder / "best.gif") as gif:
        assert gif.size == (160, 210)
        assert 1 < gif.n_frames <= len(found["best_actions"]) + 1
    for name in ("curve.png", "cells.png"):
        with PIL.Image.open(folder / name) as picture:
            assert np.asarray(picture).std() > 10


@pytest.mark.parametrize("settings", [{}, {"return_by": "replay"}, {"sticky": 0.25, "policy__batch": 64}], ids=str)
def test_montezumas_export_has_deaths_and_replays_however_it_returned(settings, tmp_path):
    found = explore_and_export(tmp_path, steps=3_000, export__steps=1_200, **settings)
    assert found["export"]["lost_lives"] >= 6
    assert found["export"]["finished_games"] >= 1
    assert (found["return_steps"] > 0) == bool(settings)
    assert (len({episode.seed for episode in recordings_of(tmp_path)}) > 1) == ("sticky" in settings)
    assert_all_replays(tmp_path, found, bare_game(MONTEZUMA, settings.get("sticky", 0.0)))


def test_replaying_reaches_the_goal_behind_the_door(tmp_path):
    found = explore_and_export(tmp_path, env=DOOR_KEY, steps=4_000, export__steps=500)
    assert found["best_score"] > 0.5
    assert recordings_of(tmp_path)[0].images.shape[1:] == (40, 40, 3)
    assert_all_replays(tmp_path, found, bare_game(DOOR_KEY))


@pytest.mark.parametrize("method", ["frontier", "2019", "nature", "wodid"])
def test_every_emulated_step_is_counted(method, tmp_path):
    job = job_for(tmp_path, env=CORRIDOR, steps=4_321, method=method, policy__width=16)
    before = next(Corridor.steps_taken)
    found = explore_here(job, explorers=3).finish()
    assert next(Corridor.steps_taken) - before - 1 == found["steps"] == 4_321
    before, found = next(Corridor.steps_taken), found | make_products(job)
    assert next(Corridor.steps_taken) - before - 1 == found["replayed_steps"]
    assert found["best_score"] == 2.5
    assert_all_replays(tmp_path, found, bare_game(CORRIDOR))


def test_a_long_context_exports_whole_trajectories_and_a_cut_one_is_not_terminal(tmp_path):
    explore_and_export(tmp_path, env=CORRIDOR, steps=3_000, export__context=10**6)
    assert not any(len(episode.lead_in) for episode in recordings_of(tmp_path))
    assert recordings_of(tmp_path)[0].terminated
    explore_and_export(tmp_path, env=CORRIDOR, steps=3_000, export__steps=39)
    assert [(len(each.actions), each.terminated) for each in recordings_of(tmp_path)] == [(40, False)]


def test_a_seed_decides_a_lone_explorers_archive_however_often_it_is_saved(tmp_path, monkeypatch):
    def archive(name, seed):
        keeper = explore_here(job_for(tmp_path / name, env=CORRIDOR, steps=3_000, seed=seed, reset_seed=0))
        cells, tree = keeper.archive.cells, keeper.archive.tree
        actions = np.concatenate([tree.rows["action"][tree.path(node)] for node in cells["node"]])
        return columns_of("cells", cells) | {"cells.node": actions}

    seldom = archive("a", 1)
    monkeypatch.setattr(snapshots.Snapshots, "save_if_due", snapshots.Snapshots.save)
    assert same_arrays(seldom, archive("b", 1))
    assert not same_arrays(seldom, archive("c", 2))


def test_a_larger_budget_continues_from_a_relative_and_a_smaller_one_does_not(private_eye, tmp_path):
    folder, found = private_eye
    larger = job_for(tmp_path, [folder], env="ALE/PrivateEye-v5", steps=9_000, export__steps=300)
    assert larger.start().status()[:3] == (8_000, found["cells"], found["best_score"])
    assert job_for(tmp_path, [folder], env="ALE/PrivateEye-v5", steps=7_000).start().status().steps == 0
    later = explore_here(larger).finish() | make_products(larger)
    assert later["cells"] > found["cells"]
    assert_all_replays(tmp_path, later, bare_game("ALE/PrivateEye-v5"))


def test_a_damaged_archive_is_named_and_left_alone(private_eye, tmp_path):
    file = tmp_path / "archive.safetensors"
    shutil.copy(private_eye[0] / file.name, file)
    file.write_bytes(cut := file.read_bytes()[:-9])
    with pytest.raises(DamagedFileError, match=r"archive\.safetensors is damaged.*delete it"):
        job_for(tmp_path, env="ALE/PrivateEye-v5").start()
    assert file.read_bytes() == cut


def test_a_dead_explorers_budget_goes_to_another_and_its_late_report_is_ignored(tmp_path):
    job = job_for(tmp_path, env=CORRIDOR, steps=5)
    keeper, explorer = job.start(), Explorer(job.settings)
    lost = keeper.exchange("dead", None)
    assert (lost.limit, keeper.exchange("other", None)) == (5, None)
    keeper.dismiss("dead")
    assert keeper.exchange("dead", explorer.follow(lost)) is None
    assert keeper.exchange("other", None).limit == 5
    assert keeper.status()[:2] == (0, 0)


def test_the_first_of_many_explorers_leave_budget_for_the_rest(tmp_path):
    keeper = dataclasses.replace(job_for(tmp_path, env=CORRIDOR), explorers=256).start()
    limits = [keeper.exchange(str(index // 2), None).limit for index in range(512)]
    assert min(limits) > 1_000
    assert sum(limits) < 2_000_000


def test_cells_are_reported_even_if_the_grid_has_just_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        regrid.Regridding, "review", lambda _, __, grid, steps, **___: grid._replace(depth=16 + steps // 900)
    )
    keeper = explore_here(job_for(tmp_path, env=CORRIDOR, steps=900))
    assert keeper.finish()["cells"] > keeper.status().cells == 0


def test_a_game_with_step_costs_and_state_in_its_rendering_is_explored(tmp_path):
    found = explore_and_export(tmp_path, env="tests.games:Trail-v0", steps=2_000)
    assert (found["best_score"], found["best_actions"]) == (0, [])
    with PIL.Image.open(tmp_path / "best.gif") as gif:
        assert gif.n_frames > 10
    assert_all_replays(tmp_path, found, bare_game("tests.games:Trail-v0"))


def test_an_atari_id_keeps_the_time_limit_that_it_was_registered_with():
    game = open_game("tests.games:ShortPong-v0")
    game.reset(0)
    assert [game.step(0).truncated for _ in range(2)] == [False, True]


def test_places_carry_over_to_a_new_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(regrid, "STALL_STEPS", 1_500)
    monkeypatch.setattr(regrid, "STALL_ROUNDS", 0)
    job = job_for(tmp_path, env=CORRIDOR, steps=8_000, cells__scene=1)
    keeper = explore_here(job, explorers=2)
    found = keeper.finish() | make_products(job)
    assert found["grid"]["scene"] > 1
    assert keeper.archive.cells["length"][keeper.archive.cells["status"] == 0].max() >= 35
    assert_all_replays(tmp_path, found, bare_game(CORRIDOR))


def test_the_dynamic_search_replaces_the_grid(tmp_path):
    keeper = explore_here(job_for(tmp_path, method="nature", steps=22_000))
    assert keeper.archive.grid != Grid(11, 8, 8)
    assert len(keeper.archive) > 5


def test_a_game_that_slips_only_far_from_its_start_is_caught_in_replay(tmp_path):
    job = job_for(tmp_path, env="tests.games:SlipperyLater-v0", steps=20_000)
    with pytest.raises(InputError, match=r"not deterministic.*--return-by policy"):
        explore_here(job)


def test_frames_become_bytes_with_their_channels_last():
    game = open_game("tests.games:ChannelsFirst-v0")
    game.reset(0)
    game.step(1)
    assert game.frame().shape == (10, 8, 2)
    assert (game.frame()[0, 1].tolist(), game.frame().sum()) == ([255, 255], 510)
    assert game.picture().shape == (10, 8, 3)


def test_deaths_are_exported_where_they_outlast_a_walk(tmp_path):
    found = explore_and_export(tmp_path, env="ALE/Venture-v5", steps=5_000, export__steps=2_500)
    assert found["export"]["lost_lives"] > 0
