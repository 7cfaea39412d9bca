"""A multinomial LASSO that reproduces subtypes and assigns them elsewhere (Yuan et al. 2014, Nat Biotechnol 32:644)."""

from dataclasses import dataclass

import numpy as np
import scipy

from core.methods.set_index import standardise
from core.stats.arrays import Floats, Ints
from core.stats.multinomial import multinomial_path
from core.stats.outcome import stratified_folds
from core.stats.parallel import Progress, one_blas_thread, parallel_map, silent
from core.stats.roc import area

N_FOLDS = 5
# On z-scores no gradient passes one half, so the first penalty selects nothing.
PENALTIES = np.geomspace(0.5, 0.005, 12)
SEED = 2014


@dataclass(frozen=True)
class Classifier:
    intercepts: Floats
    coefficients: Floats  # subtypes × features, for z-scores

    def probabilities(self, z: Floats) -> Floats:
        """Patients × subtypes, from features × patients."""
        return scipy.special.softmax(self.intercepts + (self.coefficients @ z).T, axis=1)


def _folds(labels: Ints, number: int) -> Ints:
    return stratified_folds(labels, N_FOLDS, np.random.default_rng([SEED, number]))  # type: ignore[arg-type]


def _tuned(z: Floats, labels: Ints, n_classes: int, number: int) -> Classifier:
    """The penalty is the one with the best five-fold likelihood."""
    folds, likelihood = _folds(labels, number), np.zeros(len(PENALTIES))
    for held_out in (folds == fold for fold in range(N_FOLDS)):
        intercepts, path = multinomial_path(z[:, ~held_out], labels[~held_out], n_classes, PENALTIES)
        logs = scipy.special.log_softmax(intercepts[..., None] + path @ z[:, held_out], axis=1)
        likelihood += logs[:, labels[held_out], np.arange(held_out.sum())].sum(axis=1)
    intercepts, path = multinomial_path(z, labels, n_classes, PENALTIES[: likelihood.argmax() + 1])
    return Classifier(intercepts[-1], path[-1])


def train(values: Floats, labels: Ints, progress: Progress = silent) -> tuple[Classifier, Floats]:
    """The classifier of all the patients, and each one's probabilities from a fold that was tuned without them."""
    folds, n_classes = _folds(labels, N_FOLDS + 1), int(labels.max()) + 1
    held_out = np.empty((len(labels), n_classes))

    def fit(fold: int) -> Classifier:
        training = folds != fold
        z = standardise(values, training)
        classifier = _tuned(z[:, training], labels[training], n_classes, fold)
        held_out[~training] = classifier.probabilities(z[:, ~training])
        return classifier

    with one_blas_thread:  # our own threads already fill the cores
        # No patient is in the last fold, so its classifier sees everyone.
        return parallel_map(fit, range(N_FOLDS + 1), progress)[-1], held_out


def areas(probabilities: Floats, labels: Ints) -> Floats:
    """Each subtype's AUC against all the others."""
    return np.array([area(column, labels == label) for label, column in enumerate(probabilities.T)])
