"""One Reader run, from start to end."""

import functools
from typing import Any

from rayworld.base.plugins import is_plugin
from rayworld.pipelines.reader.evaluation import evaluate
from rayworld.pipelines.reader.exhibits import FILM, PLANS, draw_ahead
from rayworld.pipelines.reader.learning import learn
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.pipelines.reader.settings import LEARNED, MODEL_BASED
from rayworld.runtime.stages import Crew


def execute(run: ReaderRun, crew: Crew, *, is_alone: bool) -> dict[str, Any]:
    """Do whatever is left of every stage, and return what was measured."""
    for name in (FILM, PLANS):  # An earlier attempt's may show other episodes.
        (run.folder / name).delete()
    with crew.retaining(_regulars(run)) as crew:
        learned = learn(run, crew) if run.settings.method in LEARNED else {"frames": 0, "simulator_calls": 0}
        measured = evaluate(run, crew)
        if is_alone:  # Of several runs, the report shows few, and a regular may still be waiting for a core.
            film, plans = (functools.partial(draw_ahead, run.folder, name) for name in (FILM, PLANS))
            crew.regulars.share(film, plans, waits=True)
        return learned | measured


def _regulars(run: ReaderRun) -> int:
    """A user's classes get a fresh process for each stage, and only the default parts can use a second core."""
    if run.settings.method not in MODEL_BASED or run.settings.train.threads > 1 or any(map(is_plugin, run.plugins)):
        return 0
    return 2 if run.settings.model.has_default_parts else 1
