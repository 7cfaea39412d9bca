"""The eight classifiers of Yuan et al. 2014, from scikit-learn. Each gives a score, higher for the event."""

from collections.abc import Callable

import numpy as np
import sklearn
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestCentroid, NearestNeighbors
from sklearn.svm import SVC

from core.stats.arrays import Bools, Floats
from core.stats.outcome import stratified_folds
from core.stats.roc import area

N_TREES = 100
NEIGHBOURS = (1, 3, 5, 7, 9)
SVM_SETTINGS = ((1, 1e-2), (101, 1e-4), (101, 1e-2))  # cost and gamma, from the paper's ranges
N_INNER_FOLDS = 3
SEED = 2014


def _centroid_direction(values: Floats, failed: Bools, *, diagonal: bool) -> Floats:
    model = NearestCentroid().fit(values, failed)
    direction = model.centroids_[1] - model.centroids_[0]
    return direction / np.maximum(model.within_class_std_dev_**2, 1e-6) if diagonal else direction


def _neighbours(values: Floats, failed: Bools, new: Floats) -> Floats:
    """The share of events among the nearest patients, as many as do best when each is left out in turn."""
    model = NearestNeighbors(n_neighbors=max(NEIGHBOURS), algorithm="kd_tree").fit(values)
    own = failed[model.kneighbors(return_distance=False)]
    best = max(NEIGHBOURS, key=lambda k: area(own[:, :k].mean(axis=1), failed))
    return failed[model.kneighbors(new, best, return_distance=False)].mean(axis=1)


def _support_vectors(values: Floats, failed: Bools, new: Floats) -> Floats:
    folds = stratified_folds(failed, N_INNER_FOLDS, np.random.default_rng(SEED))

    def inner_auc(setting: tuple[int, float]) -> float:
        similarity, total = rbf_kernel(values, gamma=setting[1]), 0.0
        for inside in (folds != fold for fold in range(N_INNER_FOLDS)):
            model = SVC(C=setting[0], kernel="precomputed").fit(similarity[np.ix_(inside, inside)], failed[inside])
            total += area(model.decision_function(similarity[np.ix_(~inside, inside)]), failed[~inside])
        return total

    cost, gamma = max(SVM_SETTINGS, key=inner_auc)
    return SVC(C=cost, gamma=gamma).fit(values, failed).decision_function(new)


CLASSIFIERS: dict[str, Callable[[Floats, Bools, Floats], Floats]] = {
    "DDA": lambda x, y, new: new @ _centroid_direction(x, y, diagonal=True),
    "KNN": _neighbours,
    "DA": lambda x, y, new: LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).decision_function(new),
    "LR": lambda x, y, new: LogisticRegression(solver="newton-cholesky").fit(x, y).decision_function(new),
    "NC": lambda x, y, new: new @ _centroid_direction(x, y, diagonal=False),
    "PLS": lambda x, y, new: PLSRegression(min(2, np.linalg.matrix_rank(x))).fit(x, y.astype(float)).predict(new),
    "RF": lambda x, y, new: RandomForestClassifier(N_TREES, random_state=SEED).fit(x, y).predict_proba(new)[:, 1],
    "SVM": _support_vectors,
}


def risk_scores(values: Floats, failed: Bools, new: Floats) -> dict[str, Floats]:
    """Train on z-scores, patients × features, and score the `new` patients."""
    varies = values.any(axis=0)
    if not varies.any():
        return dict.fromkeys(CLASSIFIERS, np.zeros(len(new)))
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return {name: score(values[:, varies], failed, new[:, varies]) for name, score in CLASSIFIERS.items()}
