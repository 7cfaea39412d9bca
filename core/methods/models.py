"""LASSO-Cox survival models over repeated 80/20 splits (Yuan et al. 2014, Nat Biotechnol 32:644).

Imputation, scaling, the univariate filter and the choice of penalty see the training patients only.
"""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from core.methods.set_index import standardise
from core.stats.arrays import Bools, Floats, Ints
from core.stats.concordance import concordance
from core.stats.cox_kernel import Z_95
from core.stats.lasso import lasso_path, log_likelihoods
from core.stats.outcome import Outcome, stratified_folds
from core.stats.parallel import Progress, parallel_map, silent
from core.stats.score_test import score_z

N_SPLITS = 100
N_FOLDS = 5
TEST_SHARE = 1 / N_FOLDS
MAX_FEATURES = 200
SEED = 2014
# Penalties per patient, in units of the gradient's standard error under no effect; the first selects nothing.
PENALTY_STEPS = np.append(np.inf, np.geomspace(10, 0.5, 14))


def draw_splits(event: Bools, n_splits: int) -> Bools:
    """Splits × patients, true for the test part. Every five splits hold each patient out once."""
    random = np.random.default_rng(SEED)
    rounds = [stratified_folds(event, N_FOLDS, random) for _ in range(0, n_splits, N_FOLDS)]
    return np.array([folds == fold for folds in rounds for fold in range(N_FOLDS)][:n_splits])


def _filtered(z: Floats, n_events: int) -> Ints:
    """The paper's filter: p < 0.05, and no more features than events."""
    significant = np.flatnonzero(np.abs(z) > Z_95)
    return significant[np.argsort(-np.abs(z[significant]), kind="stable")[: min(n_events, MAX_FEATURES)]]


def fit_predict(
    values: Floats, outcome: Outcome, training: Bools, *, offset: Floats, filtered: bool, seed: int
) -> tuple[Floats, int]:
    """Every patient's log relative hazard from a model of the `training` patients, and its number of features.

    `values` is patients × features. The penalty maximises the five-fold cross-validated likelihood
    (Verweij and van Houwelingen 1993), with the filter redone in each fold.
    """
    folds = np.full(len(outcome), -1)
    folds[training] = stratified_folds(outcome.event[training], N_FOLDS, np.random.default_rng([SEED, seed]))
    parts = np.array([training, *(training & (folds != fold) for fold in range(N_FOLDS))])
    if filtered:
        z = score_z(values, outcome, risks=parts * np.exp(offset))
        chosen = [_filtered(row, outcome[patients].n_events) for row, patients in zip(z, parts, strict=True)]
    else:
        chosen = [np.arange(values.shape[1])] * len(parts)
    trained = outcome[training]
    penalties = PENALTY_STEPS * np.sqrt(trained.n_events) / len(trained)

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
    return predictors[-1], int(np.count_nonzero(beta[-1]))


@dataclass(frozen=True)
class Performance:
    """`c_index` and `n_features` have one entry a split; `risk` is each patient's mean when held out."""

    c_index: Floats
    n_features: Floats
    risk: Floats


def _imputed(values: Floats, training: Bools) -> Floats:
    return np.ascontiguousarray(standardise(values.T, training).T)


def evaluate(
    clinical: Floats, molecular: Floats | None, outcome: Outcome, splits: Bools, progress: Progress = silent
) -> dict[str, Performance]:
    """Test the `clinical`, `molecular` and `combined` models on the same splits. Inputs are patients × features.

    The combined model keeps the clinical one and adds the features that best explain what it left over.
    """
    no_offset = np.zeros(len(outcome))
    incomplete = molecular is not None and bool(np.isnan(molecular).any())

    def run(split: int) -> dict[str, tuple[Floats, int]]:
        training, fits = ~splits[split], {}
        if clinical.shape[1]:
            fits["clinical"] = fit_predict(clinical, outcome, training, offset=no_offset, filtered=False, seed=split)
        if molecular is not None:
            values = _imputed(molecular, training) if incomplete else molecular
            fits["molecular"] = fit_predict(values, outcome, training, offset=no_offset, filtered=True, seed=split)
            if "clinical" in fits:
                offset, n_clinical = fits["clinical"]
                risk, n_added = fit_predict(values, outcome, training, offset=offset, filtered=True, seed=split)
                fits["combined"] = risk, n_clinical + n_added
        return fits

    with threadpool_limits(1):  # our own threads already fill the cores
        runs = parallel_map(run, range(len(splits)), progress)
    return {name: _performance([fits[name] for fits in runs], outcome, splits) for name in runs[0]}


def _performance(fits: list[tuple[Floats, int]], outcome: Outcome, splits: Bools) -> Performance:
    risks = np.array([risk for risk, _ in fits])
    c_index = [concordance(risk[test], outcome[test]) for risk, test in zip(risks, splits, strict=True)]
    with np.errstate(invalid="ignore"):
        held_out = (risks * splits).sum(axis=0) / splits.sum(axis=0)
    return Performance(np.array(c_index), np.array([n_features for _, n_features in fits], dtype=float), held_out)
