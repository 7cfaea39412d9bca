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
    n_runs, values = len(statistics), np.concatenate(list(statistics))
    runs = np.repeat(np.arange(n_runs), [len(run) for run in statistics])
    called = np.flatnonzero(~np.isnan(values))
    _, rank, n_tied = np.unique(-values[called], return_inverse=True, return_counts=True)
    # One key sorts by run, and within a run from the strongest down.
    order = np.argsort(keys := runs[called] * len(n_tied) + rank)
    called, keys, rank = called[order], keys[order], rank[order]
    n_own = np.searchsorted(keys, keys, side="right") - np.searchsorted(keys, keys - rank)
    rates = (np.cumsum(n_tied)[rank] - n_own + 1) / n_runs / n_own
    best, q, real = np.ones(n_runs), np.ones(len(statistics[0])), runs[called] == 0
    np.minimum.at(best, runs[called], rates)
    q[called[real]] = _step_up(rates[real])
    return np.maximum(q, np.mean(best <= best[0]))
