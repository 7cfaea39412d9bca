"""Harrell's concordance, as R's `concordance`."""

import numpy as np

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
