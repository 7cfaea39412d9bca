"""Harrell's concordance, as R's `concordance`, and the test for comparing it over overlapping splits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from core.stats.arrays import Bools, Floats, kernel
from core.stats.outcome import Outcome


def concordance(risk: Floats, outcome: Outcome) -> float:
    """The share of comparable pairs in which the higher risk has the earlier event; NaN without such a pair."""
    return _concordance(risk[outcome.order], outcome.ordered.time, outcome.ordered.event)


@kernel
def _concordance(risk: Floats, time: Floats, event: Bools) -> float:
    agreement, n_pairs, n_outlived = 0.0, 0, 0
    for i in range(len(risk)):
        if not event[i]:
            continue
        if i == 0 or not (event[i - 1] and time[i - 1] == time[i]):
            n_outlived = i
        for other in range(n_outlived):
            agreement += (risk[i] > risk[other]) + 0.5 * (risk[i] == risk[other])
        n_pairs += n_outlived
    return agreement / n_pairs if n_pairs else np.nan


@dataclass(frozen=True)
class ResampledMean:
    mean: float
    ci_low: float
    ci_high: float
    p: float


def resampled_t_test(values: Floats, *, null: float, test_share: float) -> ResampledMean:
    """Two-sided corrected resampled t-test (Nadeau and Bengio 2003, Mach Learn 52:239)."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return ResampledMean(float(values[0]) if len(values) else np.nan, np.nan, np.nan, np.nan)
    mean, df = float(values.mean()), len(values) - 1
    se = float(np.sqrt((1 / len(values) + test_share / (1 - test_share)) * values.var(ddof=1)))
    if se < 1e-12:
        return ResampledMean(mean, mean, mean, 1.0 if np.isclose(mean, null) else np.nan)
    reach = float(stdtrit(df, 0.975)) * se
    return ResampledMean(mean, mean - reach, mean + reach, float(2 * stdtr(df, -abs(mean - null) / se)))
