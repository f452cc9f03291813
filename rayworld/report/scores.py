"""WODID's table: returns over seeds, steps to a score, and prediction errors."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence

from rayworld.data.storage import Location
from rayworld.data.study import Record
from rayworld.report.returns import ReturnCurve
from rayworld.report.summary import Summary
from rayworld.report.table import Row, group_seeds, short_number

LEARNING = "learning.png"
_ARM = ("env", "prefill", "method", "steps")


def score_figures(returns: Sequence[float]) -> Row:
    return {
        "eval_episodes": len(returns),
        "mean_return": statistics.fmean(returns),
        "success_rate": statistics.fmean(score > 0 for score in returns),
    }


def summarise(runs: list[Record], curve_of: Callable[[Record], Location], places: Mapping[str, object]) -> Summary:
    groups = group_seeds(runs, _ARM, implying=("env", "prefill", "method"))
    rows = [settings | _statistics(seeds) for settings, seeds in groups]
    shown = [settings | _shown(row) for (settings, _), row in zip(groups, rows, strict=True)]

    def learning_curves() -> bytes:
        from rayworld.report.pictures import learning_curves  # Deferred: matplotlib is slow to import.

        arms = []
        for settings, seeds in groups:
            files = filter(Location.exists, map(curve_of, seeds))
            differing = [name for name in settings if any(other[name] != settings[name] for other, _ in groups)]
            named = (name for name in dict.fromkeys(("prefill", "method", *differing)) if name != "seeds")
            label = ", ".join(f"{name} {settings[name]}" for name in named)
            arms.append((label, [ReturnCurve.read(file).means() for file in files]))
        return learning_curves(arms, ", ".join(dict.fromkeys(run["env"] for run in runs)))

    remark = "Steps include the prefill's. Prediction errors are open-loop, on held-out deep states."
    return Summary(rows, shown, [remark], places, {LEARNING: learning_curves})


def _statistics(runs: list[Record]) -> Row:
    """As in the paper, the variance is that of a sample, and only seeds that reach the target count for its steps."""
    returns = [run["mean_return"] for run in runs]
    variance = statistics.variance(returns) if len(runs) > 1 else None
    means = ("success_rate", "steps_to_target", "blind_return", "random_return", "prediction_error", "still_error")
    known = {name: [run[name] for run in runs if run[name] is not None] for name in ("updates", *means)}
    return {
        "mean_return": statistics.fmean(returns),
        "variance": variance,
        "deviation": None if variance is None else math.sqrt(variance),
        "target": runs[0]["settings"]["target"],
        "seeds_at_target": len(known["steps_to_target"]),
        **{name: statistics.fmean(values) if values else None for name, values in known.items()},
    }


def _shown(row: Row) -> Row:
    def number(name: str) -> str:
        return short_number(row[name])

    reached = f"{row['steps_to_target'] or 0:,.0f} ({row['seeds_at_target']} of {row['seeds']})"
    return {
        "return": number("mean_return"),
        "variance": number("variance"),
        "deviation": number("deviation"),
        "success": number("success_rate"),
        "steps to target": reached if row["seeds_at_target"] else "not reached",
        "blind replay": number("blind_return"),
        "random play": number("random_return"),
        "prediction error": number("prediction_error"),
    }
