import csv
import io

import pytest
from scipy import stats

from rayworld.data.storage import Location
from rayworld.data.study import Results
from rayworld.pipelines.ledger import Ledger
from rayworld.pipelines.reader.pipeline import Reader
from rayworld.report.table import as_csv, as_markdown
from rayworld.report.win_rates import wilson_interval


def run(variant, seed, wins, status="finished", **settings):
    settings = {"variant": variant, "method": "reader", "seed": seed, "size": 6, "data": "", **settings}
    measured = {"wins": wins, "eval_episodes": 100, "win_rate": wins / 100, "optimum": 0.9475, "optimum_exact": True}
    return {"status": status, "method": "reader", "settings": settings, **measured}


def summarise(runs):
    return Ledger(Reader(), Location("/out"), Location("/lock"), Results("reader", "", runs=runs), []).summary()


@pytest.mark.parametrize(("wins", "episodes"), [(0, 10), (940, 1000), (1000, 1000)])
def test_the_interval_is_wilsons(wins, episodes):
    assert wilson_interval(wins, episodes) == pytest.approx(
        stats.binomtest(wins, episodes).proportion_ci(method="wilson")
    )


def test_rows_average_finished_seeds():
    summary = summarise([run("a", 0, 90), run("a", 1, 94), run("a", 2, 0, status="failed"), run("b", 0, 50)])
    assert "| a       | reader | 2     | 0.920 ± 0.028 |" in as_markdown(summary.shown)
    read = list(csv.DictReader(io.StringIO(as_csv(summary.rows))))
    assert [(row["variant"], float(row["win_rate"]), row["seeds"]) for row in read] == [
        ("a", pytest.approx(0.92), "2"),
        ("b", 0.5, "1"),
    ]


def test_runs_with_other_settings_are_never_averaged_and_paths_stay_text():
    summary = summarise([run("a", 0, 90, data="/x|<b>"), run("a", 1, 50, data="/y")])
    assert [(row["data"], row["win_rate"]) for row in summary.rows] == [("/x|<b>", 0.9), ("/y", 0.5)]
    assert r"/x\|\<b\>" in as_markdown(summary.shown)


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    rows = [{"name": name, "score": -1.5} for name in ("=1+1", " @x", "-2", "+a", "\t=b", "a=b", "\x1b[0m")]
    _, *read = csv.reader(io.StringIO(as_csv(rows)))
    assert read == [[name, "-1.5"] for name in ("'=1+1", "'@x", "'-2", "'+a", "'=b", "a=b", r"\x1b[0m")]
