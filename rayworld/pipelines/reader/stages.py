"""One Reader run, from start to end."""

from typing import Any

from rayworld.pipelines.reader.evaluation import evaluate
from rayworld.pipelines.reader.learning import learn
from rayworld.pipelines.reader.run import ReaderRun
from rayworld.pipelines.reader.settings import LEARNED, MODEL_BASED
from rayworld.runtime.stages import Crew


def execute(run: ReaderRun, crew: Crew) -> dict[str, Any]:
    """Do whatever is left of every stage, and return what was measured."""
    if run.settings.method in MODEL_BASED:
        with crew.retaining(run.settings.train.threads):
            return learn(run, crew) | evaluate(run, crew)
    learned = learn(run, crew) if run.settings.method in LEARNED else {"frames": 0, "simulator_calls": 0}
    return learned | evaluate(run, crew)
