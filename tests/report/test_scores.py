import pytest

from rayworld.report.returns import ReturnCurve
from rayworld.report.scores import summarise


def test_the_table_gives_the_papers_statistics_from_its_five_returns():
    settings = {"env": "Game", "prefill": "archive", "method": "plain", "steps": 9, "target": 2_500}
    measured = dict.fromkeys(("blind_return", "random_return", "prediction_error", "still_error"))
    runs = [
        {"settings": settings | {"seed": seed}, "mean_return": score, "steps_to_target": steps, **measured}
        | {"success_rate": 1, "updates": 1}
        for seed, (score, steps) in enumerate([(2_500, 4), (2_500, 6), (2_500, 6), (2_500, 8), (400, None)])
    ]
    summary = summarise(runs, None, {})
    (row,), (shown,) = summary.rows, summary.shown
    assert (row["mean_return"], row["variance"], row["deviation"]) == pytest.approx((2_080, 882_000, 939.15), abs=0.01)
    assert shown["steps to target"] == "6 (4 of 5)"


def test_a_curve_needs_ten_episodes_for_a_score_and_hardly_grows():
    curve = ReturnCurve()
    curve.add(10, [100])
    assert curve.steps_to(50) is None
    curve.add(20, [0] * 9)
    curve.add(30, [60] * 10)
    assert (curve.means(), curve.steps_to(50)) == ([(20, 10), (30, 60)], 30)
    for steps in range(40, 1_000_000, 10):
        curve.add(steps, [1] * 10)
    assert len(curve.points) < 3_500
