import json

import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayworld.base.errors import StorageError
from rayworld.data.dataset import MANIFEST, Dataset, Shard, read_episodes, write_table
from rayworld.data.storage import Location
from rayworld.data.tensors import TensorFile, read_tensors, write_tensors
from rayworld.rollout.policies import random_policy
from tests.support import played


def test_pyarrow_and_pandas_read_a_dataset_as_text_and_numbers(dataset):
    frame = pandas.read_parquet(dataset.folder.address)
    assert frame["actions"].map(len).sum() == 100_000
    assert all(len(x) == len(actions) + 1 for x, actions in zip(frame["x"], frame["actions"], strict=True))
    assert frame["names"][0][0] == "you"
    assert "rebel enclave" in frame["manual"][0]
    about = json.loads(pq.read_table(dataset.folder.address).schema.metadata[b"rayworld"])
    assert (about["version"], about["game"]["variant"]) == (1, "two-nl-shuffle")


@given(st.integers(1, 60))
def test_cutting_episodes_keeps_their_start_and_ends_none(frames):
    whole = played(random_policy, 40)
    cut = whole.first(frames)
    assert cut.frames == frames
    assert np.array_equal(cut.poses, whole.poses[: frames + len(cut)])
    assert cut.terminated.tolist() == (cut.lengths == whole.lengths[: len(cut)]).tolist()


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:200] + bytes(20) + b[220:], lambda b: b""])
def test_damaged_files_are_refused(tmp_path, damage):
    episodes, tensors = (Location.parse(tmp_path / name) for name in "ab")
    write_table(episodes, played(random_policy, 100).table, {})
    write_tensors(tensors, TensorFile({"weights": np.arange(1.0, 99)}, {}))
    for file in (episodes, tensors):
        file.write(damage(file.read()))
    with pytest.raises(StorageError, match="is damaged"):
        read_episodes(episodes, {})
    with pytest.raises(StorageError, match="is damaged"):
        read_tensors(tensors)


def _as_lists(stored):
    return stored.about, {name: (array.dtype, array.tolist()) for name, array in stored.arrays.items()}


@pytest.mark.parametrize("kind", ["episodes", "manifest", "tensors"])
def test_no_flipped_bit_or_cut_is_read_as_something_else(tmp_path, kind):
    folder, about = Location.parse(tmp_path), {"seed": 1}
    write_table(folder / "episodes", played(random_policy, 2).table, about)
    Dataset(folder, about, (Shard("episodes", 17, 2),)).save()
    write_tensors(folder / "tensors", TensorFile({"a": np.eye(2, 3, dtype=np.float32), "b": np.arange(4)}, about))
    file, read = {
        "episodes": (tmp_path / "episodes", lambda: read_episodes(folder / "episodes", about).table),
        "manifest": (tmp_path / MANIFEST, lambda: Dataset.open(folder)),
        "tensors": (tmp_path / "tensors", lambda: _as_lists(read_tensors(folder / "tensors"))),
    }[kind]
    whole, expected, refused = file.read_bytes(), read(), 0
    places = np.random.default_rng(0).permutation(len(whole))[:600].tolist()
    for at in places:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]):
            file.write_bytes(damaged)
            try:
                assert read() == expected
            except StorageError as error:
                assert file.name in str(error)
                refused += 1
    assert refused > len(places)


def test_weights_are_as_readable_to_others_as_any_file(tmp_path):
    write_tensors(Location.parse(tmp_path / "weights"), TensorFile({"weights": np.ones(3)}, {}))
    (tmp_path / "plain").touch()
    assert [each.stat().st_mode for each in tmp_path.iterdir()] == [(tmp_path / "plain").stat().st_mode] * 2


def test_a_file_from_another_dataset_is_refused(tmp_path):
    write_table(file := Location.parse(tmp_path / "a"), played(random_policy, 3).table, {"seed": 1})
    with pytest.raises(StorageError, match="belongs to another dataset"):
        read_episodes(file, {"seed": 2})


def test_a_short_dataset_is_not_passed_off_as_whole(dataset):
    with pytest.raises(StorageError, match="lists 100,000 frames, and 100,001 are needed"):
        next(dataset.read(100_001))


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "_dataset.json").write_text('{"version": 2}')
    with pytest.raises(StorageError, match="format version 2, and this rayworld reads 1"):
        Dataset.open(Location.parse(tmp_path))
