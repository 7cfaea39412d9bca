"""Multinomial logistic regression with a LASSO penalty, as R's glmnet (Friedman et al. 2010, J Stat Softw 33:1)."""

import numpy as np

from core.stats.arrays import Floats, Ints, kernel
from core.stats.lasso import sweep

MAX_SWEEPS = 1000


def multinomial_path(
    terms: Floats, classes: Ints, n_classes: int, penalties: Floats, *, tolerance: float = 1e-4
) -> tuple[Floats, Floats]:
    """Minimise −loglik / n + penalty · Σ|β| for falling penalties. `terms` is terms × patients.

    Returns the intercepts, penalties × classes, and the coefficients, penalties × classes × terms.
    """
    return _path(np.ascontiguousarray(terms), classes.astype(np.int64), n_classes, penalties, tolerance)


@kernel
def _path(terms: Floats, classes: Ints, n_classes: int, penalties: Floats, tolerance: float) -> tuple[Floats, Floats]:
    n_terms, n = terms.shape
    intercepts, path = np.zeros((len(penalties), n_classes)), np.zeros((len(penalties), n_classes, n_terms))
    intercept, beta = np.zeros(n_classes), np.zeros((n_classes, n_terms))
    predictor, odds = np.zeros((n_classes, n)), np.ones((n_classes, n))
    residual, weight = np.empty(n), np.empty(n)
    for step in range(len(penalties)):
        everything = True
        for _ in range(MAX_SWEEPS):
            largest = 0.0
            for c in range(n_classes):
                for i in range(n):
                    probability = odds[c, i] / odds[:, i].sum()
                    # The floor shortens steps where classes are nearly separate. It does not move the solution.
                    weight[i] = max(probability * (1 - probability), 0.02)
                    residual[i] = (classes[i] == c) - probability
                shift = residual.sum() / weight.sum()
                intercept[c] += shift
                for i in range(n):
                    residual[i] -= shift * weight[i]
                    predictor[c, i] += shift
                gain = sweep(terms, beta[c], predictor[c], residual, weight, penalties[step] * n, everything, np.inf)
                largest = max(largest, gain, weight.sum() * shift**2)
                for i in range(n):
                    odds[c, i] = np.exp(min(max(predictor[c, i], -300.0), 300.0))
            settled = largest < tolerance * n
            if settled and everything:
                break
            everything = settled
        for c in range(n_classes):
            intercepts[step, c] = intercept[c]
            for j in range(n_terms):
                path[step, c, j] = beta[c, j]
    return intercepts, path
