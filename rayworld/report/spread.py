"""How a figure varies over seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2_000


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # At 95%. One seed gives none.


def mean_of(values: Sequence[float]) -> Estimate:
    """With Student's interval, since a bootstrap of a few seeds is too narrow."""
    mean, count = float(np.mean(values)), len(values)
    if count == 1:
        return Estimate(mean, None)
    from scipy.special import stdtrit  # Deferred: a single run's report is half a second sooner.

    reach = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(count))
    return Estimate(mean, (mean - reach, mean + reach))


def interquartile_mean_of(values: Sequence[float]) -> Estimate:
    """With a percentile bootstrap, as in Agarwal et al. (2021)."""
    resampled = np.random.default_rng(0).choice(np.sort(values), (RESAMPLES, len(values)))
    low, high = np.quantile(_middle_half(resampled), [0.025, 0.975]).tolist()
    return Estimate(float(_middle_half(np.array(values))), (low, high) if len(values) > 1 else None)


def _middle_half(values: NDArray[Any]) -> NDArray[Any]:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(-1)
