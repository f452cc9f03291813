"""What is made from a finished archive: its dataset and its pictures."""

import math
import time
from typing import Any

import numpy as np

from rayworld.data.images import Image
from rayworld.data.tensors import read_tensors
from rayworld.explore.archive import Archive
from rayworld.explore.export import export_dataset
from rayworld.explore.jobs import ARCHIVE, BEST_GIF, CURVE, DATASET, SHEET, ExploreJob
from rayworld.explore.playback import Playback
from rayworld.explore.table import SPENT
from rayworld.explore.tree import Rows
from rayworld.report.pictures import animation, contact_sheet, exploration_curve

GIF_FRAMES = 1_500
SHEET_CELLS = 48


def make_products(job: ExploreJob) -> dict[str, Any]:
    settings, folder, stored = job.settings, job.folder, read_tensors(job.folder / ARCHIVE)
    (folder / CURVE).write(exploration_curve(stored.arrays["history"], f"{settings.env}, seed {settings.seed}"))
    if not settings.export.steps:
        return {"export": None, "replayed_steps": 0}
    began, archive = time.monotonic(), Archive.restore(stored, settings.select)
    playback = Playback(settings, archive.tree)
    (folder / BEST_GIF).write(animation(_best_frames(archive, playback)))
    held = export_dataset(archive, settings, playback, folder / DATASET)
    (folder / SHEET).write(contact_sheet(_some_cells(archive, playback)))
    return {"export": held, "replayed_steps": playback.steps, "export_seconds": round(time.monotonic() - began, 2)}


def _visits(archive: Archive) -> Rows:
    return np.unique(archive.cells[archive.cells["status"] != SPENT][["score", "length", "node"]])


def _best_frames(archive: Archive, playback: Playback) -> list[Image]:
    """A long trajectory is sped up. Where nothing has beaten the start, the longest to any cell stands in."""
    length, node = archive.best[1:] if archive.best.length else max(_visits(archive)[["length", "node"]].tolist())
    stride, steps = math.ceil((length + 1) / GIF_FRAMES), playback.play(archive.tree.path(node), 0)
    return [playback.game.picture() for index, _ in enumerate(steps) if (length - index) % stride == 0]


def _some_cells(archive: Archive, playback: Playback) -> list[tuple[Image, str]]:
    """Evenly spread over the cells in the order of their scores, and then of their distances."""
    visits = _visits(archive)
    shown = []
    for score, length, node in visits[
        np.linspace(0, len(visits) - 1, min(SHEET_CELLS, len(visits)), dtype=int)
    ].tolist():
        next(playback.play(archive.tree.path(node), length))
        shown.append((playback.game.picture(), f"score {score:,.6g}, step {length:,}"))
    return shown
