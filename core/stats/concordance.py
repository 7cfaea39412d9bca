"""Harrell's concordance and its weighted forms, as R's `concordance`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from core.stats.arrays import Bools, Floats, kernel
from core.stats.cox_kernel import Z_95
from core.stats.outcome import Outcome


def concordance(risk: Floats, outcome: Outcome, weights: Floats | None = None) -> float:
    """The share of comparable pairs in which the higher risk has the earlier event; NaN without such a pair.

    A pair has the weight of its patient with the earlier event.
    """
    agreement, pairs = (counts.sum() for counts in _by_patient(risk, outcome, weights))
    return float(agreement / pairs) if pairs else np.nan


@dataclass(frozen=True)
class Concordance:
    c_index: float
    se: float
    ci_low: float
    ci_high: float
    p: float


def concordance_interval(risk: Floats, outcome: Outcome) -> Concordance:
    """By the infinitesimal jackknife, for risks from a model that never saw these patients. p is against 0.5."""
    agreement, pairs = _by_patient(risk, outcome, None)
    if not (total := pairs.sum()):
        return Concordance(*[np.nan] * 5)
    c_index = float(agreement.sum() / total)
    if (se := float(np.linalg.norm(agreement - pairs * c_index) * 2 / total)) < 1e-12:
        return Concordance(c_index, *[np.nan] * 4)
    p = float(2 * ndtr(-abs(c_index - 0.5) / se))
    return Concordance(c_index, se, max(c_index - Z_95 * se, 0), min(c_index + Z_95 * se, 1), p)


def _by_patient(risk: Floats, outcome: Outcome, weights: Floats | None) -> tuple[Floats, Floats]:
    ordered_weights = np.ones(len(risk)) if weights is None else weights[outcome.order]
    return _pair_sums(risk[outcome.order], outcome.ordered.time, outcome.ordered.event, ordered_weights)


@kernel
def _pair_sums(risk: Floats, time: Floats, event: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """Each patient's concordant and comparable pairs. A pair counts for both of its patients."""
    agreement, pairs, n_outlived = np.zeros(len(risk)), np.zeros(len(risk)), 0
    for i in range(len(risk)):
        if not event[i]:
            continue
        if i == 0 or not (event[i - 1] and time[i - 1] == time[i]):
            n_outlived = i
        own, weight, total = risk[i], weights[i], 0.0
        for other in range(n_outlived):
            agrees = weight * ((own > risk[other]) + 0.5 * (own == risk[other]))
            agreement[other] += agrees
            pairs[other] += weight
            total += agrees
        agreement[i] += total
        pairs[i] += weight * n_outlived
    return agreement, pairs
