"""Clinical, molecular and combined models over repeated 80/20 splits (Yuan et al. 2014, Nat Biotechnol 32:644)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.methods.clinical_terms import gain_patients
from core.methods.comparison import horizon_days
from core.methods.learners import (
    N_FOLDS,
    SEED,
    Forecast,
    Lasso,
    cox_forecast,
    fit_clinical,
    fit_lasso,
    forest_forecast,
    imputed,
)
from core.stats.accuracy import Yardstick
from core.stats.arrays import Bools, Floats, Ints
from core.stats.concordance import concordance
from core.stats.outcome import Outcome, stratified_folds
from core.stats.parallel import Progress, one_blas_thread, parallel_map

N_SPLITS = 100
TEST_SHARE = 1 / N_FOLDS
N_TIMES = 10
LASSO, FOREST = METHODS = ("lasso_cox", "forest")
CLINICAL, MOLECULAR, COMBINED = "clinical", "molecular", "combined"
AUC_COLUMNS = [f"auc_{step}" for step in range(1, N_TIMES + 1)]


def draw_splits(event: Bools, n_splits: int) -> Bools:
    """Splits × patients, true for the test part. Every five splits hold each patient out once."""
    random = np.random.default_rng(SEED)
    rounds = [stratified_folds(event, N_FOLDS, random) for _ in range(0, n_splits, N_FOLDS)]
    return np.array([folds == fold for folds in rounds for fold in range(N_FOLDS)][:n_splits])


def scoring_times(outcome: Outcome) -> Floats:
    """Equal steps up to the cohort's horizon, in days."""
    return horizon_days(outcome) * np.arange(1, N_TIMES + 1) / N_TIMES


def on_all_cores[Item, Value](run: Callable[[Item], Value], items: Sequence[Item], progress: Progress) -> list[Value]:
    with one_blas_thread:  # our own threads already fill the cores
        return parallel_map(run, items, progress)


@dataclass(frozen=True)
class Study:
    """Patients × features, NaN where unknown. Either table may have no columns."""

    clinical: Floats
    molecular: Floats
    outcome: Outcome

    @property
    def models(self) -> list[str]:
        present = [name for name, of in ((CLINICAL, self.clinical), (MOLECULAR, self.molecular)) if of.shape[1]]
        return present + [COMBINED] * (len(present) == 2)


class Trained:
    """A study's models from one set of training patients, each fitted when it is first needed.

    The combined LASSO keeps the clinical prediction, and adds the features that best explain what it left over.
    The combined forest gets the clinical terms and the features that passed that same filter.
    Features are numbered with the clinical terms first.
    """

    def __init__(self, study: Study, training: Bools, seed: int) -> None:
        self.study, self.training, self.seed = study, training, seed
        self._lassos: dict[str, Lasso] = {}

    @cached_property
    def molecular(self) -> Floats:
        return imputed(self.study.molecular, self.training)

    def lasso(self, model: str) -> Lasso:
        if model not in self._lassos:
            patients = self.study.outcome, self.training
            if model == CLINICAL:
                self._lassos[model] = fit_clinical(self.study.clinical, *patients)
            else:
                offset = self.lasso(CLINICAL).predictor if model == COMBINED else np.zeros(len(self.training))
                self._lassos[model] = fit_lasso(self.molecular, *patients, offset=offset, seed=self.seed)
        return self._lassos[model]

    def forest_inputs(self, model: str, molecular: Ints | None = None) -> Floats:
        """`molecular` stands in for the features that passed the filter."""
        clinical = imputed(self.study.clinical, self.training)
        if model == CLINICAL:
            return clinical
        values = self.molecular[:, self.lasso(model).candidates if molecular is None else molecular]
        return np.hstack([clinical, values]) if model == COMBINED else values

    def forecast(self, model: str, method: str, test: Bools, times: Floats) -> Forecast:
        patients = self.study.outcome, self.training, test
        if method == LASSO:
            return cox_forecast(self.lasso(model).predictor, *patients, times)
        return forest_forecast(self.forest_inputs(model), *patients, times, seed=self.seed)

    def weights(self, model: str, method: str) -> tuple[Ints, Floats]:
        """The features in use, and their coefficients per SD. A forest has none: it gives the filter's z, or 0."""
        features, weights = [], []
        for part in (CLINICAL, COMBINED) if model == COMBINED else (model,):
            lasso = self.lasso(part)
            used = lasso.coefficients != 0 if method == LASSO else slice(None)
            features.append(lasso.candidates[used] + (part != CLINICAL) * self.study.clinical.shape[1])
            weights.append((lasso.coefficients if method == LASSO else lasso.z)[used])
        return np.concatenate(features), np.concatenate(weights)


Columns = dict[str, object]
# The scores, forecasts and chosen features of one split.
SplitRun = tuple[list[Columns], list[Columns], list[Columns]]


def _one_split(study: Study, test: Bools, split: int, yardstick: Yardstick) -> SplitRun:
    trained, held_out, times = Trained(study, ~test, split), yardstick[test], yardstick.times
    without_features = cox_forecast(np.zeros(len(test)), study.outcome, ~test, test, times)
    brier_null = held_out.integrated_brier(without_features.survival)
    complete = gain_patients(study.clinical, study.outcome)[test]
    scores: list[Columns] = []
    forecasts: list[Columns] = []
    chosen: list[Columns] = []
    for model, method in ((model, method) for model in study.models for method in METHODS):
        forecast, (features, weights) = trained.forecast(model, method, test, times), trained.weights(model, method)
        named: Columns = {"model": model, "method": method}
        measures = {
            "c_index": concordance(forecast.risk, held_out.outcome),
            "c_index_complete": concordance(forecast.risk[complete], held_out.outcome[complete]),
            "n_features": len(features),
            "uno_c": held_out.uno_c(forecast.risk),
            "brier": held_out.integrated_brier(forecast.survival),
            "brier_null": brier_null,
            **dict(zip(AUC_COLUMNS, held_out.auc(forecast.risk), strict=True)),
        }
        scores.append(named | {"split": split, **measures})
        forecasts.append(
            named | {"patient": np.flatnonzero(test), "risk": forecast.risk, "survival": forecast.survival[:, -1]}
        )
        chosen.append(named | {"feature": features, "weight": weights, "worse": weights > 0, "better": weights < 0})
    return scores, forecasts, chosen


def _summed(parts: Sequence[Columns], key: str) -> pd.DataFrame:
    """Sums over splits, with their count as `n`."""
    rows = {
        name: np.concatenate([np.broadcast_to(part[name], np.shape(part[key])) for part in parts])  # type: ignore[call-overload]
        for name in parts[0]
    }
    return pd.DataFrame(rows).assign(n=1).groupby(["model", "method", key], as_index=False).sum()


def run_splits(study: Study, splits: Bools, times: Floats, numbers: range, progress: Progress) -> list[SplitRun]:
    """Test every model and method on some splits. Each depends on no other, so they can run anywhere."""
    yardstick = Yardstick.of(study.outcome, times)
    return on_all_cores(lambda n: _one_split(study, splits[n], n, yardstick), numbers, progress)


def tabulate(runs: Sequence[SplitRun]) -> dict[str, pd.DataFrame]:
    """Three tables from runs in the order of their splits.

    `splits` has the measures of each; `c_index_complete` is on the `gain_patients`. `risks` sums each patient's risk
    and last survival over the `n` splits that held them out, and `chosen` each feature's weight and direction over
    the `n` that used it.
    """
    scores, forecasts, chosen = ([row for run in runs for row in run[part]] for part in range(3))
    return {
        "splits": pd.DataFrame(scores),
        "risks": _summed(forecasts, "patient"),
        "chosen": _summed(chosen, "feature"),
    }
