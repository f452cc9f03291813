import numpy as np
import pytest
from scipy import stats

from rayworld.report.spread import interquartile_mean_of, mean_of


@pytest.mark.parametrize("values", [[0.2, 0.9], [1, 2, 4], [0, 400, 500, 500, 2500], list(range(0, 900, 70))])
def test_the_figures_are_scipys(values):
    assert mean_of(values).interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    middle, (low, high) = interquartile_mean_of(values)
    assert middle == pytest.approx(stats.trim_mean(values, 0.25))
    statistic = lambda sample, axis: stats.trim_mean(sample, 0.25, axis)  # noqa: E731
    expected = stats.bootstrap([values], statistic, method="percentile", rng=0).confidence_interval
    assert (low, high) == pytest.approx(expected, abs=0.08 * np.ptp(values))


def test_one_seed_has_no_interval():
    assert mean_of([3]) == interquartile_mean_of([3]) == (3, None)
