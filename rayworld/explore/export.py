"""The archive as a dataset for a world model.

Whole trajectories would be nearly all shared beginnings. So an episode starts just before its trajectory leaves
those already exported, and lists the actions that lead there.
"""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayworld.data.dataset import Dataset, Shard, shard_name, write_table
from rayworld.data.image_kernels import shrink
from rayworld.data.recordings import NO_ACTION, Recording
from rayworld.data.storage import Location
from rayworld.explore.archive import Archive
from rayworld.explore.playback import Playback
from rayworld.explore.settings import ExploreSettings, ExportSettings
from rayworld.explore.tree import ActionTree, Nodes

CELLS_A_DEATH = 3
SHARD_STEPS = 10_000


class Stretch(NamedTuple):
    """An episode has a row for each of `path[first:]`."""

    path: Nodes
    first: int
    fresh: int  # Its steps that no earlier episode holds.


def choose_stretches(archive: Archive, settings: ExportSettings, rng: np.random.Generator) -> Iterator[Stretch]:
    """The best trajectory, and then cells and deaths at random, until the budget is spent or nothing is left."""
    cells = rng.permutation(np.unique(archive.cells["node"])).tolist()
    lost_lives, finished = (rng.permutation(nodes[nodes > 0]).tolist() for nodes in archive.endings)
    deaths = filter(None, chain.from_iterable(zip_longest(finished, lost_lives)))
    tips = chain.from_iterable(zip_longest(deaths, *[iter(cells)] * CELLS_A_DEATH))
    is_exported, left = archive.tree.rows["parent"] == 0, settings.steps
    for tip in filter(None, chain([archive.best.node], tips)):
        if not is_exported[tip]:
            path = archive.tree.path(tip)
            fork = int(np.argmin(is_exported[path])) - 1
            first = max(fork - min(settings.context, left - 1), 0)
            path = path[: first + left + 1]
            is_exported[path], left = True, left - (len(path) - 1 - first)
            yield Stretch(path, first, len(path) - 1 - fork)
            if not left:
                return


def record(stretch: Stretch, tree: ActionTree, playback: Playback, side: int) -> Recording:
    images, lost_life, step = [], [], None
    for step in playback.play(stretch.path, stretch.first):
        images.append(shrink(playback.game.frame(), side, side))
        lost_life.append(bool(step and step.lost_life and len(images) > 1))
    rows = tree.rows[stretch.path]
    actions, rewards = rows["action"].astype(np.int16), rows["reward"]
    return Recording(
        images=np.stack(images),
        actions=np.append(np.int16(NO_ACTION), actions[stretch.first + 1 :]),
        rewards=np.append(0.0, rewards[stretch.first + 1 :]),
        lost_life=np.array(lost_life),
        terminated=bool(step and step.terminated),
        seed=int(rows["action"][0]),
        lead_in=actions[1 : stretch.first + 1],
        score=float(rewards[: stretch.first + 1].sum()),
    )


def export_dataset(archive: Archive, settings: ExploreSettings, playback: Playback, folder: Location) -> dict[str, Any]:
    """Returns what the dataset holds."""
    game, side = playback.game, settings.export.side
    game.reset(settings.reset_seed)
    about = {
        "game": {"env": settings.env, "sticky": settings.sticky},
        "actions": game.actions,
        "image": list(shrink(game.frame(), side, side).shape),
        "best_score": archive.best.score,
        "settings": settings.flat(),
    }
    shards: list[Shard] = []
    tables: list[pa.Table] = []
    held = dict.fromkeys(("steps", "distinct_steps", "episodes", "lost_lives", "finished_games"), 0)

    def flush() -> None:
        table, name = pa.concat_tables(tables), shard_name(len(shards))
        write_table(folder / name, table, about)
        shards.append(Shard(name, table.num_rows - len(tables), len(tables)))
        tables.clear()

    for stretch in choose_stretches(archive, settings.export, np.random.default_rng(settings.seed)):
        episode = record(stretch, archive.tree, playback, side)
        counts = (len(episode.actions) - 1, stretch.fresh, 1, episode.lost_life.sum(), episode.terminated)
        held = {name: held[name] + int(count) for name, count in zip(held, counts, strict=True)}
        tables.append(episode.as_table())
        if held["steps"] >= SHARD_STEPS * (len(shards) + 1):
            flush()
    if tables:
        flush()
    Dataset(folder, about, tuple(shards)).save()
    return held
