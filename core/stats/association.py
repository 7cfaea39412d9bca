"""The exact test of association within strata, as R's `mantelhaen.test(exact = TRUE)` (Birch 1964)."""

import math

import numpy as np

from core.stats.arrays import Floats, Ints, Labels, kernel

FIELDS = ("n", "first", "second", "both", "expected", "odds_ratio", "p")


@kernel
def _with_stratum(chances: Floats, n: int, first: int, second: int, log_factorial: Floats) -> Floats:
    """The distribution of the overlap once this stratum's hypergeometric count, less its minimum, is added."""
    low, high = max(0, first + second - n), min(first, second)
    margins = log_factorial[first] + log_factorial[n - first] + log_factorial[second] + log_factorial[n - second]
    summed = np.zeros(len(chances) + high - low)
    for both in range(low, high + 1):
        cells = log_factorial[both] + log_factorial[first - both] + log_factorial[second - both]
        chance = math.exp(margins - log_factorial[n] - cells - log_factorial[n - first - second + both])
        for total in range(len(chances)):
            summed[total + both - low] += chance * chances[total]
    return summed


@kernel
def _tested(cells: Ints, log_factorial: Floats) -> Floats:
    """The `FIELDS`, from strata × 2 × 2 counts."""
    sums, chances = np.zeros(5), np.ones(1)
    above_least, agreeing, differing = 0, 0.0, 0.0
    for table in cells:
        n, both = table.sum(), table[1, 1]
        if n:
            n_first, n_second = both + table[1, 0], both + table[0, 1]
            sums += np.array([n, n_first, n_second, both, n_first * n_second / n])
            agreeing += both * table[0, 0] / n
            differing += table[1, 0] * table[0, 1] / n
            above_least += both - max(0, n_first + n_second - n)
            chances = _with_stratum(chances, n, n_first, n_second, log_factorial)
    p = chances[chances <= chances[above_least] * (1 + 1e-7)].sum()
    return np.append(sums, np.array([agreeing / differing, min(1.0, p)]))


@kernel
def stratified_association(first: Labels, seconds: Labels, strata: Ints) -> Floats:
    """The `FIELDS` for each row of `seconds` and `strata`, which are tests × patients. A label of −1 is unknown.

    The odds ratio is Mantel and Haenszel's. p is two-sided: the chance of all overlaps no likelier than this one.
    """
    log_factorial = np.array([math.lgamma(k + 1.0) for k in range(len(first) + 1)])
    results, n_strata = np.zeros((len(seconds), 7)), strata.max() + 1 if strata.size else 0
    for test in range(len(seconds)):
        cells = np.zeros((n_strata, 2, 2), np.int64)
        for patient in range(len(first)):
            if first[patient] >= 0 and seconds[test, patient] >= 0:
                cells[strata[test, patient], first[patient], seconds[test, patient]] += 1
        results[test] = _tested(cells, log_factorial)
    return results
