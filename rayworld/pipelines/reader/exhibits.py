"""A Reader run's pictures for a report, from its own evaluation episodes."""

import functools

import numpy as np

from rayworld.base.devices import use_one_thread
from rayworld.data.dataset import Dataset
from rayworld.data.episodes import Episodes
from rayworld.data.storage import Location
from rayworld.data.study import EVALUATION, Record
from rayworld.pipelines.pipeline import Exhibits
from rayworld.report.replays import replay

_QUICK_TO_PLAN = {"method": "reader", "model.dynamics": "objects", "model.reward": "objects"}
_MOVES_SEARCHED = 20_000


def exhibits(folder: Location, run: Record, *, with_plans: bool) -> Exhibits:
    @functools.cache
    def samples() -> Episodes:
        """The first win and the first loss."""
        dataset = Dataset.open(folder / EVALUATION)
        episodes = Episodes.concatenate(list(dataset.read(min(dataset.frames, _MOVES_SEARCHED))))
        is_cut = episodes.frames < dataset.frames and not episodes.terminated[-1]
        _, firsts = np.unique(episodes.won[: len(episodes) - is_cut], return_index=True)
        return Episodes(episodes.table.take(firsts[::-1]))

    def plans() -> bytes:
        from rayworld.pipelines.loading import load_agent  # Deferred: other runs need no torch.
        from rayworld.reader.agent import Agent
        from rayworld.reader.foresight import Foresight
        from rayworld.report.plan_picture import plans_picture

        use_one_thread()
        agent, scenes = load_agent(folder.address), {}
        assert isinstance(agent, Agent)
        for index, has_won in enumerate(samples().won):
            title, turn = ("Start of a win", 0) if has_won else ("Last move of a loss", -2)
            scenes[title] = samples().scenes(index)[turn]
        return plans_picture({title: Foresight(agent, scene).plan() for title, scene in scenes.items()})

    has_plans = with_plans and _QUICK_TO_PLAN.items() <= run["settings"].items()
    film: Exhibits = {"The first win and the first loss, of those that evaluation had": lambda: replay(samples())}
    return {"What the agent expected": plans, **film} if has_plans else film
