"""A Reader run's pictures for a report, from its own evaluation episodes."""

import functools
from contextlib import suppress

import numpy as np

from rayworld.base.devices import use_one_thread
from rayworld.base.errors import StorageError
from rayworld.data.dataset import Dataset
from rayworld.data.episodes import Episodes
from rayworld.data.pictures import read_picture
from rayworld.data.storage import Location
from rayworld.data.study import EVALUATION, Record
from rayworld.pipelines.pipeline import Exhibits

FILM, PLANS = "replay.gif", "plans.png"
_QUICK_TO_PLAN = {"method": "reader", "model.dynamics": "objects", "model.reward": "objects"}
_MOVES_SEARCHED = 20_000


def exhibits(folder: Location, run: Record, *, with_plans: bool) -> Exhibits:
    has_plans = with_plans and _QUICK_TO_PLAN.items() <= run["settings"].items()
    files = {"What the agent expected": PLANS} if has_plans else {}
    files["The first win and the first loss, of those that evaluation had"] = FILM
    return {caption: functools.partial(_picture, folder, name) for caption, name in files.items()}


def draw_ahead(folder: Location, name: str) -> None:
    """For an actor that already has the imports and the kernels, which the report would spend seconds on."""
    (folder / name).write(_DRAW[name](folder))


def _picture(folder: Location, name: str) -> bytes:
    with suppress(StorageError):
        return read_picture(folder / name)
    return _DRAW[name](folder)


def _samples(folder: Location) -> Episodes:
    """The first win and the first loss."""
    dataset = Dataset.open(folder / EVALUATION)
    episodes = Episodes.concatenate(list(dataset.read(min(dataset.frames, _MOVES_SEARCHED))))
    is_cut = episodes.frames < dataset.frames and not episodes.terminated[-1]
    _, firsts = np.unique(episodes.won[: len(episodes) - is_cut], return_index=True)
    return Episodes(episodes.table.take(firsts[::-1]))


def _film(folder: Location) -> bytes:
    from rayworld.report.replays import replay  # Deferred: a trial needs no matplotlib.

    return replay(_samples(folder))


def _plans(folder: Location) -> bytes:
    from rayworld.pipelines.loading import load_agent  # Deferred: other runs need no torch.
    from rayworld.reader.agent import Agent
    from rayworld.reader.foresight import Foresight
    from rayworld.report.plan_picture import plans_picture

    use_one_thread()
    agent, samples, scenes = load_agent(folder.address), _samples(folder), {}
    assert isinstance(agent, Agent)
    for index, has_won in enumerate(samples.won):
        title, turn = ("Start of a win", 0) if has_won else ("Last move of a loss", -2)
        scenes[title] = samples.scenes(index)[turn]
    return plans_picture({title: Foresight(agent, scene).plan() for title, scene in scenes.items()})


_DRAW = {FILM: _film, PLANS: _plans}
