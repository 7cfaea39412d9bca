"""Many non-negative factorisations of one matrix at once, by hierarchical alternating least squares.

Cichocki and Phan 2009, IEICE Trans Fundam E92-A:708. Every run's factors are stacked, so that a step is two large
matrix products. Values are single precision.
"""

from collections.abc import Sequence

import numpy as np

from core.stats.arrays import Bools, Ints, Numbers, kernel

N_STEPS = 40
SWEEPS_PER_STEP, SWEEPS_TO_SETTLE = 3, 50


@kernel
def _improve(factors: Numbers, fixed: Numbers, products: Numbers, bounds: Ints, n_sweeps: int) -> None:
    """Move each run's rows of `factors` towards the least-squares fit. `products` is `fixed` times the data."""
    residual = np.empty(factors.shape[1], np.float32)
    for run in range(len(bounds) - 1):
        first, rank = bounds[run], bounds[run + 1] - bounds[run]
        gram = np.empty((rank, rank), np.float32)
        for a in range(rank):
            for b in range(a + 1):
                total, one, other = np.float32(0), fixed[first + a], fixed[first + b]
                for j in range(len(one)):
                    total += one[j] * other[j]
                gram[a, b] = gram[b, a] = total
        for _ in range(n_sweeps):
            for a in range(rank):
                row, product = factors[first + a], products[first + a]
                for j in range(len(row)):
                    residual[j] = product[j]
                for b in range(rank):
                    other, overlap = factors[first + b], gram[a, b]
                    for j in range(len(row)):
                        residual[j] -= overlap * other[j]
                step = np.float32(1 / max(gram[a, a], 1e-12))
                for j in range(len(row)):
                    row[j] = max(row[j] + step * residual[j], np.float32(0))


def _bounds(ranks: Sequence[int]) -> Ints:
    return np.cumsum([0, *ranks])


def factorise(data: Numbers, ranks: Sequence[int], seen: Bools, random: np.random.Generator) -> Numbers:
    """The stacked bases, of unit length, of `data` (patients × features). Run `r` sees the patients `seen[r]`."""
    data, bounds, mask = np.ascontiguousarray(data, np.float32), _bounds(ranks), np.repeat(seen, ranks, axis=0)
    weights = random.random(mask.shape, np.float32) ** 4 * mask  # uneven, so that a run's factors start apart
    bases = weights @ data / weights.sum(axis=1, keepdims=True)
    for _ in range(N_STEPS):
        _improve(weights, bases, bases @ data.T, bounds, SWEEPS_PER_STEP)
        weights *= mask
        _improve(bases, weights, weights @ data, bounds, SWEEPS_PER_STEP)
    return bases / np.maximum(np.linalg.norm(bases, axis=1, keepdims=True), 1e-12)


def project(data: Numbers, bases: Numbers, ranks: Sequence[int]) -> list[Numbers]:
    """For each run, factors × patients: the non-negative weights that best rebuild `data` from its bases."""
    weights, bounds = np.zeros((len(bases), len(data)), np.float32), _bounds(ranks)
    _improve(weights, bases, bases @ data.astype(np.float32).T, bounds, SWEEPS_TO_SETTLE)
    return np.split(weights, bounds[1:-1])
