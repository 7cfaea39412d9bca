"""Our held-out C-index and scikit-survival's, on the real data sets that ship with it."""

import numpy as np
from sksurv import datasets
from sksurv.ensemble import RandomSurvivalForest as PeerForest
from sksurv.preprocessing import encode_categorical

from core.stats.forest import RandomSurvivalForest
from core.stats.outcome import stratified_folds

LOADERS = (
    datasets.load_gbsg2,
    datasets.load_whas500,
    datasets.load_veterans_lung_cancer,
    datasets.load_breast_cancer,
    datasets.load_aids,
)


def shipped_sets():
    for load in LOADERS:
        features, y = load()
        yield load.__name__.removeprefix("load_"), encode_categorical(features).to_numpy(dtype=float), y


def held_out_c(values, y, *, n_trees, n_rounds, leaf=15):
    """Ours and theirs, as means over the same five folds of each round."""
    scores = []
    for seed in range(n_rounds):
        folds = stratified_folds(y[y.dtype.names[0]], 5, np.random.default_rng(seed))
        settings = {"min_samples_leaf": leaf, "random_state": seed}
        models = RandomSurvivalForest(n_trees, **settings), PeerForest(n_trees, low_memory=True, **settings)
        for test in (folds == fold for fold in range(5)):
            scores.append([model.fit(values[~test], y[~test]).score(values[test], y[test]) for model in models])
    return np.mean(scores, axis=0)
