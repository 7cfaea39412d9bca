"""What limits a model: the size of its training set, and the features that a forest is given (Yuan et al. 2014)."""

import numpy as np
import pandas as pd

from core.methods.learners import MIN_LEAF, N_TREES, SEED, fit_forest, forest_forecast
from core.methods.models import CLINICAL, METHODS, Study, Trained, on_all_cores
from core.stats.arrays import Bools, Floats, Ints
from core.stats.concordance import concordance
from core.stats.outcome import MIN_EVENTS
from core.stats.parallel import Progress, silent
from core.stats.variable_hunting import hunt_variables

FRACTIONS = np.arange(2, 11) / 10
SELECTIONS = ("filter", "lasso", "minimal_depth", "variable_hunting")
HUNTING_ROUNDS = 10
NO_TIMES = np.empty(0)


def subsample(patients: Bools, event: Bools, fraction: float, seed: int) -> Bools:
    """That share of the patients with an event, and of the rest. Under one seed, a larger share holds a smaller."""
    random, kept = np.random.default_rng([SEED, seed, 1]), np.zeros(len(patients), dtype=bool)
    for stratum in (patients & event, patients & ~event):
        members = random.permutation(np.flatnonzero(stratum))
        kept[members[: round(fraction * len(members))]] = True
    return kept


def learning_curves(study: Study, splits: Bools, progress: Progress = silent) -> pd.DataFrame:
    """Each model's C on the same test patients, from a growing share of the training ones; NaN with too few events."""
    outcome = study.outcome

    def run(split: int) -> list[tuple[object, ...]]:
        rows: list[tuple[object, ...]] = []
        test = splits[split]
        for fraction in FRACTIONS:
            trained = Trained(study, subsample(~test, outcome.event, fraction, split), split)
            enough = outcome[trained.training].n_events >= MIN_EVENTS
            for model, method in ((model, method) for model in study.models for method in METHODS):
                c_index = np.nan
                if enough:
                    c_index = concordance(trained.forecast(model, method, test, NO_TIMES).risk, outcome[test])
                rows.append((model, method, fraction, split, trained.training.sum(), enough, c_index))
        return rows

    rows = [row for rows in on_all_cores(run, range(len(splits)), progress) for row in rows]
    return pd.DataFrame(
        rows, columns=["model", "method", "fraction", "split", "n_training", "enough_events", "c_index"]
    )


def _selections(trained: Trained, model: str) -> list[Ints]:
    """Molecular features, by each of `SELECTIONS`. The last three choose among those that passed the filter."""
    lasso, outcome, seed = trained.lasso(model), trained.study.outcome[trained.training], trained.seed
    if not len(passed := lasso.candidates):
        return [passed] * len(SELECTIONS)
    values: Floats = trained.forest_inputs(model)[trained.training]
    n_clinical = values.shape[1] - len(passed)
    by_depth = fit_forest(values, outcome, seed).minimal_depth().selected
    hunted = hunt_variables(values, outcome, min_leaf=MIN_LEAF, seed=seed, n_trees=N_TREES, n_rounds=HUNTING_ROUNDS)
    by_forests = (passed[chosen[chosen >= n_clinical] - n_clinical] for chosen in (by_depth, hunted.selected))
    return [passed, lasso.selected, *by_forests]


def selection_before_forest(study: Study, splits: Bools, progress: Progress = silent) -> pd.DataFrame:
    """The forest's C after each way of choosing its molecular features. A combined forest keeps every clinical term."""
    outcome = study.outcome

    def run(split: int) -> list[tuple[object, ...]]:
        rows: list[tuple[object, ...]] = []
        test = splits[split]
        trained = Trained(study, ~test, split)
        for model in (model for model in study.models if model != CLINICAL):
            for name, features in zip(SELECTIONS, _selections(trained, model), strict=True):
                values = trained.forest_inputs(model, features)
                risk = forest_forecast(values, outcome, ~test, test, NO_TIMES, seed=split).risk
                rows.append((model, name, split, len(features), concordance(risk, outcome[test])))
        return rows

    rows = [row for rows in on_all_cores(run, range(len(splits)), progress) for row in rows]
    return pd.DataFrame(rows, columns=["model", "selection", "split", "n_features", "c_index"])
