"""The summary of a Reader study."""

import math
import statistics
from typing import Any

from rayworld.data.storage import Location
from rayworld.data.study import EVALUATION, FINISHED, Record
from rayworld.report.summary import Summary, run_folder
from rayworld.report.table import Row, group_seeds, short_number

_Z95 = statistics.NormalDist().inv_cdf(0.975)
_AVERAGED = (
    "mean_return",
    "reconstruction",
    "dynamics_total_variation",
    "reward_accuracy",
    "reading_accuracy",
    "imagined_reward_accuracy",
    "true_ending_chance",
    "predicted_ending_chance",
)


def wilson_interval(wins: int, episodes: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest at win rates near 0 and 1."""
    centre = (wins + _Z95**2 / 2) / (episodes + _Z95**2)
    reach = _Z95 * math.sqrt(wins * (episodes - wins) / episodes + _Z95**2 / 4) / (episodes + _Z95**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)


def summarise(out: Location, finished: list[Record], requested: list[Record]) -> Summary:
    is_own = any(run["settings"].get("env") for run in finished)
    arms = group_seeds(finished, ("env" if is_own else "variant", "method"))
    groups = [(settings, _statistics(runs)) for settings, runs in arms]
    run, remarks = run_folder(out, requested), []
    places: dict[str, object] = {"episodes": run / EVALUATION}
    learned = [record for record in requested if record["status"] == FINISHED and record["frames"]]
    if learned:
        places["agent"] = f"rayworld.load({str(run)!r})"
    if models := [record for record in learned if "dynamics_total_variation" in record]:
        distance = max(record["dynamics_total_variation"] for record in models)
        accuracy = min(record["imagined_reward_accuracy"] for record in models)
        subject = "The learned model" if len(models) == 1 else "The worst learned model"
        remarks.append(
            f"{subject}: dynamics within {distance:.3f} total variation, imagined endings {accuracy:.2%} right"
        )
    if datasets := {record["dataset"] for record in learned if "dataset" in record}:
        data = datasets.pop() if len(datasets) == 1 else "data"
        places["data"] = out / data if data.startswith("data") else data
    rows = [settings | figures for settings, figures in groups]
    return Summary(rows, [settings | _shown(figures, is_own=is_own) for settings, figures in groups], remarks, places)


def _statistics(runs: list[Record]) -> Row:
    """The deviation is the sample's, over seeds; the interval pools their episodes."""
    rates = [run["win_rate"] for run in runs]
    low, high = wilson_interval(sum(run["wins"] for run in runs), sum(run["eval_episodes"] for run in runs))
    return {
        "win_rate": statistics.fmean(rates),
        "deviation": statistics.stdev(rates) if len(runs) > 1 else None,
        "lowest": min(rates),
        "interval_low": low,
        "interval_high": high,
        "optimum": runs[0]["optimum"],
        "optimum_exact": runs[0]["optimum_exact"],
        **{name: _mean([run.get(name) for run in runs]) for name in _AVERAGED},
    }


def _mean(values: list[Any]) -> float | None:
    return None if None in values else statistics.fmean(values)


def shown_optimum(run: Record) -> str:
    return "" if run["optimum"] is None else f"{'≈' * (not run['optimum_exact'])}{run['optimum']:.4f}"


def _shown(row: Row, *, is_own: bool) -> Row:
    spread = "" if row["deviation"] is None else f" ± {row['deviation']:.3f}"
    return {
        "win rate": f"{row['win_rate']:.3f}{spread}",
        "95% interval": f"{row['interval_low']:.3f} to {row['interval_high']:.3f}",
        **(
            {"mean return": short_number(row["mean_return"])}
            if is_own
            else {"optimum": shown_optimum(row) or "unknown"}
        ),
    }
