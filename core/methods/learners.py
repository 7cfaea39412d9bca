"""The two survival learners of Yuan et al. 2014 (Nat Biotechnol 32:644): LASSO-Cox and a random survival forest.

Values are patients × features. Imputation, scaling, the univariate filter and the choice of penalty see the
training patients only.
"""

from dataclasses import dataclass

import numpy as np

from core.methods.set_index import standardise
from core.stats.accuracy import baseline_hazard
from core.stats.arrays import Bools, Floats, Ints
from core.stats.cox_kernel import Z_95
from core.stats.lasso import lasso_path, log_likelihoods
from core.stats.outcome import Outcome, stratified_folds
from core.stats.score_test import score_z
from core.stats.trees import Forest, grow_forest

N_FOLDS = 5
MAX_FEATURES = 200
N_TREES, MIN_LEAF = 100, 10
SEED = 2014
# Penalties per patient, in units of the gradient's standard error under no effect; the first selects nothing.
PENALTY_STEPS = np.append(np.inf, np.geomspace(10, 0.5, 14))


@dataclass(frozen=True)
class Lasso:
    """`predictor` is every patient's log relative hazard, with the offset.

    `coefficients` (per SD) and `z` (the filter's) have an entry for each of the `candidates`, which passed the filter.
    """

    predictor: Floats
    candidates: Ints
    coefficients: Floats
    z: Floats

    @property
    def selected(self) -> Ints:
        return self.candidates[self.coefficients != 0]


@dataclass(frozen=True)
class Forecast:
    """For the test patients: a log relative hazard, and survival as patients × times."""

    risk: Floats
    survival: Floats


def imputed(values: Floats, training: Bools) -> Floats:
    """A missing value takes the training patients' mean."""
    if not (missing := np.isnan(values)).any():
        return values
    filled = np.where(missing, 0.0, values)
    means = training.astype(float) @ filled / np.maximum(np.count_nonzero(~missing[training], axis=0), 1)
    np.copyto(filled, means, where=missing)
    return filled


def _filtered(z: Floats, n_events: int) -> Ints:
    """The paper's filter: p < 0.05, and no more features than events."""
    significant = np.flatnonzero(np.abs(z) > Z_95)
    return significant[np.argsort(-np.abs(z[significant]), kind="stable")[: min(n_events, MAX_FEATURES)]]


def _penalties(outcome: Outcome) -> Floats:
    return PENALTY_STEPS * np.sqrt(outcome.n_events) / len(outcome)


def fit_clinical(values: Floats, outcome: Outcome, training: Bools) -> Lasso:
    """Nearly an ordinary Cox model: the lightest penalty, which keeps a level without events finite.

    A tuned penalty often drops age and stage where they are weak, and would flatter whatever is added to them.
    """
    terms, trained = standardise(values.T, training), outcome[training]
    beta = lasso_path(terms[:, training], trained, _penalties(trained), np.zeros(len(trained)))[-1]
    return Lasso(beta @ terms, np.arange(len(terms)), beta, np.zeros(len(terms)))


def fit_lasso(values: Floats, outcome: Outcome, training: Bools, *, offset: Floats, seed: int) -> Lasso:
    """The penalty maximises the five-fold cross-validated likelihood (Verweij and van Houwelingen 1993).

    The filter is redone in each fold. With an offset it tests against that model's residuals.
    """
    folds = np.full(len(outcome), -1)
    folds[training] = stratified_folds(outcome.event[training], N_FOLDS, np.random.default_rng([SEED, seed]))
    parts = np.array([training, *(training & (folds != fold) for fold in range(N_FOLDS))])
    z = score_z(values, outcome, risks=parts * np.exp(offset))
    chosen = [_filtered(row, outcome[patients].n_events) for row, patients in zip(z, parts, strict=True)]
    penalties = _penalties(trained := outcome[training])

    def path(part: int, n_penalties: int) -> tuple[Floats, Floats]:
        patients = parts[part]
        terms = standardise(values[:, chosen[part]].T, patients)
        beta = lasso_path(terms[:, patients], outcome[patients], penalties[:n_penalties], offset[patients])
        return beta, offset + beta @ terms

    def held_out_likelihood(part: int) -> Floats:
        predictors, patients = path(part, len(penalties))[1], parts[part]
        return log_likelihoods(predictors[:, training], trained) - log_likelihoods(
            predictors[:, patients], outcome[patients]
        )

    likelihood = np.sum([held_out_likelihood(part) for part in range(1, len(parts))], axis=0)
    beta, predictors = path(0, int(np.argmax(np.nan_to_num(likelihood, nan=-np.inf))) + 1)
    return Lasso(predictors[-1], chosen[0], beta[-1], z[0, chosen[0]])


def cox_forecast(predictor: Floats, outcome: Outcome, training: Bools, test: Bools, times: Floats) -> Forecast:
    hazard = baseline_hazard(predictor[training], outcome[training], times)
    return Forecast(predictor[test], np.exp(-np.outer(np.exp(np.minimum(predictor[test], 50)), hazard)))


def fit_forest(values: Floats, outcome: Outcome, seed: int) -> Forest:
    return grow_forest(values, outcome, n_trees=N_TREES, min_leaf=MIN_LEAF, seed=SEED + seed)


def forest_forecast(
    values: Floats, outcome: Outcome, training: Bools, test: Bools, times: Floats, *, seed: int
) -> Forecast:
    """The risk is the log of a patient's mortality over that of the training patients, so that splits agree."""
    trained = outcome[training]
    if not values.shape[1]:
        return cox_forecast(np.zeros(len(outcome)), outcome, training, test, times)
    forest = fit_forest(values[training], trained, seed)
    usual = baseline_hazard(np.zeros(len(trained)), trained, np.unique(trained.time[trained.event])).sum()
    curves = np.pad(forest.survival(values[test]), ((0, 0), (1, 0)), constant_values=1)
    risk = np.log(forest.risk(values[test]) / usual + 1e-3)  # a mortality can be zero
    return Forecast(risk, curves[:, np.searchsorted(forest.times, times, side="right")])
