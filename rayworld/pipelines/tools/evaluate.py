"""`rayworld evaluate`: a saved agent plays more episodes, on this machine's cores."""

from dataclasses import dataclass

from rayworld.base.errors import InputError
from rayworld.pipelines.pipeline import Tool, Values
from rayworld.pipelines.tools.evaluate_dreamer import OfDreamer, returns
from rayworld.pipelines.tools.evaluate_reader import OfReader, win_rates
from rayworld.pipelines.tools.saved import RUN, Saved
from rayworld.report.table import as_markdown


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(OfDreamer, OfReader):
    pass


class Evaluate(Tool):
    name = "evaluate"
    purpose = "Evaluate a trained agent again, with no training. Every setting left out is the run's own."
    settings = EvaluateSettings
    operands = (RUN,)
    axes = ("variant", "size", "wording", "search.planner", "search.simulations")

    def run(self, stated: Values, *, run: str) -> str:
        saved = Saved.open(run)
        kind, command = (OfDreamer, "wodid") if saved.is_dreamer else (OfReader, "reader")
        if foreign := [name for name in stated if name not in dict(kind.leaves())]:
            raise InputError(f"{foreign[0]} does not apply to a run of `rayworld {command}`")
        return as_markdown(returns(saved, stated) if saved.is_dreamer else win_rates(saved, stated, self.axes))
