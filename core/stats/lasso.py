"""LASSO-penalised Cox regression by coordinate descent (Simon et al. 2011, J Stat Softw 39:5), with Efron ties."""

import numpy as np

from core.stats.arrays import Bools, Floats, kernel
from core.stats.cox_kernel import expected_events, risk_sets
from core.stats.outcome import Outcome

# A rare feature's curvature is tiny at first, and a full step would overshoot.
MAX_STEP = 0.1


def lasso_path(
    terms: Floats, outcome: Outcome, penalties: Floats, offset: Floats, *, tolerance: float = 1e-5
) -> Floats:
    """Coefficients, penalties × terms, that minimise −loglik / n + penalty · Σ|β|, for falling penalties."""
    order = outcome.order
    design = np.ascontiguousarray(terms[:, order])
    return _path(design, offset[order], outcome.ordered.time, outcome.ordered.event, penalties, tolerance)


def log_likelihoods(predictors: Floats, outcome: Outcome) -> Floats:
    """The partial log-likelihood of each row of linear predictors."""
    ordered = np.ascontiguousarray(predictors[:, outcome.order])
    return _log_likelihoods(ordered, outcome.ordered.time, outcome.ordered.event)


@kernel
def _log_likelihoods(predictors: Floats, time: Floats, event: Bools) -> Floats:
    sets = risk_sets(time, event)
    weight, inverse = np.ones(len(sets[0])), np.empty(len(sets[0]))
    risk, expected, logliks = np.empty(len(time)), np.empty(len(time)), np.empty(len(predictors))
    for row in range(len(predictors)):
        logliks[row] = expected_events(predictors[row], sets, weight, risk, inverse, expected)
    return logliks


@kernel
def sweep(
    design: Floats,
    beta: Floats,
    predictor: Floats,
    residual: Floats,
    weight: Floats,
    limit: float,
    everything: bool,
    max_step: float,
) -> float:
    """Update each coefficient once, or each non-zero one, on the quadratic approximation; return the largest gain."""
    largest = 0.0
    for j in range(len(beta)):
        if beta[j] == 0 and not everything:
            continue
        term, gradient, curvature = design[j], 0.0, 0.0
        for i in range(len(term)):
            gradient += term[i] * residual[i]
        if beta[j] == 0 and abs(gradient) <= limit:
            continue
        for i in range(len(term)):
            curvature += term[i] * term[i] * weight[i]
        pull = gradient + curvature * beta[j]
        updated = np.sign(pull) * (abs(pull) - limit) / curvature if abs(pull) > limit else 0.0
        change = min(max(updated - beta[j], -max_step), max_step)
        beta[j] += change
        largest = max(largest, curvature * change**2)
        for i in range(len(term)):
            residual[i] -= change * term[i] * weight[i]
            predictor[i] += change * term[i]
    return largest


@kernel
def _path(design: Floats, offset: Floats, time: Floats, event: Bools, penalties: Floats, tolerance: float) -> Floats:
    n_terms, n = design.shape
    sets = risk_sets(time, event)
    weight, inverse = np.ones(len(sets[0])), np.empty(len(sets[0]))
    risk, expected, residual = np.empty(n), np.empty(n), np.empty(n)
    path, beta, predictor = np.zeros((len(penalties), n_terms)), np.zeros(n_terms), offset.copy()
    for step in range(len(penalties)):
        everything = True
        for _ in range(1000):
            expected_events(predictor, sets, weight, risk, inverse, expected)
            for i in range(n):
                residual[i] = event[i] - expected[i]
            gain = sweep(design, beta, predictor, residual, expected, penalties[step] * n, everything, MAX_STEP)
            settled = gain < tolerance * n
            if settled and everything:
                break
            everything = settled
        for j in range(n_terms):
            path[step, j] = beta[j]
    return path
