"""Corrections for testing many things."""

from collections.abc import Sequence

import numpy as np

from core.stats.arrays import Floats


def _step_up(rates: Floats) -> Floats:
    """Make rates, ordered from the strongest result down, monotone."""
    return np.minimum(np.minimum.accumulate(rates[::-1])[::-1], 1)


def benjamini_hochberg(p: Floats) -> Floats:
    """q over the tests that have a p, as R's `p.adjust(method = "BH")`."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = _step_up(p[order] * len(order) / np.arange(1, len(order) + 1))
    return q


def holm(p: Floats) -> Floats:
    """Family-wise p over the tests that have one, as R's `p.adjust(method = "holm")`."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def permutation_p(observed: float, shuffled: Floats) -> float:
    # The margin keeps a shuffle that ties with the observed value from being lost to rounding.
    return float(np.count_nonzero(shuffled >= observed - 1e-12 * abs(observed)) + 1) / (len(shuffled) + 1)


def permutation_q(statistics: Floats | Sequence[Floats]) -> Floats:
    """False discovery rates from runs × sets, the real run first. NaN is a set that a run does not call: q = 1.

    A shuffled run may list only the sets that it calls.
    The rate at a statistic is the mean count at or above it in the shuffled runs, over the real count.
    Correlated sets pass or fail in droves, so a rate is never given as lower than the share of all runs
    whose own best rate is as low: on noise, a list at q ≤ 0.1 is then empty in nine runs of ten.
    """
    n_runs = len(statistics)
    pooled = np.sort(np.concatenate([run[~np.isnan(run)] for run in statistics]))
    run_q = [np.ones(len(run)) for run in statistics]
    for run, q in zip(statistics, run_q, strict=True):
        order = np.argsort(-run)[: np.count_nonzero(~np.isnan(run))]
        n_own = np.searchsorted(-run[order], -run[order], side="right")
        n_others = len(pooled) - np.searchsorted(pooled, run[order]) - n_own
        q[order] = _step_up((n_others + 1) / n_runs / n_own)
    best = np.array([q.min(initial=1) for q in run_q])
    return np.maximum(run_q[0], np.mean(best <= best[0]))
