"""Cox score z with Breslow ties for every feature, under many shuffles or training folds at once."""

import numpy as np

from core.stats.arrays import Bools, Floats, Ints, kernel
from core.stats.outcome import Outcome
from core.stats.parallel import chunks, parallel_map

FEATURES_PER_BLOCK = 128
FEATURES_PER_TASK = 2048


def score_z(values: Floats, outcome: Outcome, *, orders: Ints | None = None, risks: Floats | None = None) -> Floats:
    """Signed z, runs × features, of `values` (patients × features, roughly centred).

    A run is a row of `orders` (see `Outcome.shuffled_orders`) with a row of `risks`: the relative hazard that
    goes with each outcome, 0 to leave it out. A single row of either serves every run.
    """
    orders = outcome.order[None] if orders is None else orders
    ordered_risks = np.ones((1, len(outcome))) if risks is None else risks[:, outcome.order]
    run_orders, run_risks = (np.array(rows, order="C") for rows in np.broadcast_arrays(orders, ordered_risks))
    values, time, event = np.ascontiguousarray(values), outcome.ordered.time, outcome.ordered.event
    parts = parallel_map(
        lambda block: _score_z(values, block.start, block.stop, run_orders, run_risks, time, event),
        chunks(values.shape[1], FEATURES_PER_TASK),
    )
    return np.concatenate(parts, axis=1) if parts else np.empty((len(run_orders), 0))


@kernel
def _score_z(values: Floats, start: int, stop: int, orders: Ints, risks: Floats, time: Floats, event: Bools) -> Floats:
    n = len(values)
    z = np.empty((len(orders), stop - start))
    for first in range(start, stop, FEATURES_PER_BLOCK):
        width = min(FEATURES_PER_BLOCK, stop - first)
        block = np.empty((n, width))  # stays in cache for all the runs
        for i in range(n):
            source = values[i, first : first + width]
            for j in range(width):
                block[i, j] = source[j]
        for run in range(len(orders)):
            sums, squares, score, variance = np.zeros(width), np.zeros(width), np.zeros(width), np.zeros(width)
            total, n_tied = 0.0, 0
            for position in range(n):
                risk, row = risks[run, position], block[orders[run, position]]
                if risk > 0:
                    total += risk
                    for j in range(width):
                        sums[j] += risk * row[j]
                        squares[j] += risk * row[j] * row[j]
                    if event[position]:
                        n_tied += 1
                        for j in range(width):
                            score[j] += row[j]
                if n_tied and (position + 1 == n or time[position + 1] != time[position]):
                    inverse = 1 / total
                    for j in range(width):
                        mean = sums[j] * inverse
                        score[j] -= n_tied * mean
                        variance[j] += n_tied * (squares[j] * inverse - mean * mean)
                    n_tied = 0
            for j in range(width):
                varies = variance[j] > 1e-9 * squares[j] / total
                z[run, first - start + j] = score[j] / np.sqrt(variance[j]) if varies else 0.0
    return z
