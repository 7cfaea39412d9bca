"""The forest of `core.stats.trees` behind scikit-survival's estimator interface. Importing it imports scikit-learn."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from core.stats.arrays import Floats, Numbers
from core.stats.concordance import concordance
from core.stats.outcome import Outcome
from core.stats.trees import N_BINS, MinimalDepth, grow_forest


@dataclass(frozen=True)
class StepFunction:
    """A curve that is `start` before `x[0]`, and `y[i]` from `x[i]` on."""

    x: Floats
    y: Floats
    start: float

    def __call__(self, times: Any) -> Any:
        return np.append(self.start, self.y)[np.searchsorted(self.x, times, side="right")]


def _as_outcome(y: Outcome | Numbers) -> Outcome:
    if isinstance(y, Outcome):
        return y
    fields = list(np.asarray(y).dtype.names or ())
    if len(fields) != 2 or y[fields[0]].dtype != bool or not (y[fields[1]] >= 0).all():
        raise ValueError("y must be a structured array of two fields: a boolean event, then a time of 0 or more.")
    return Outcome(y[fields[1]].astype(float), y[fields[0]].copy())


def _count(amount: float, total: int) -> int:
    """A parameter that is either a count or a share of `total`."""
    return int(amount) if isinstance(amount, Integral) else int(np.ceil(amount * total))


class RandomSurvivalForest(BaseEstimator):  # type: ignore[misc]
    """Parameters and results mean what they do in `sksurv.ensemble.RandomSurvivalForest`, with four differences.

    A feature is cut at no more than `max_bins` quantiles; `n_jobs=None` uses every core; `y` may be an `Outcome`;
    `verbose` prints nothing.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 6,
        min_samples_leaf: float = 3,
        max_features: float | str | None = "sqrt",
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
        max_bins: int = N_BINS,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.max_bins = max_bins

    def _n_tried(self, n_features: int) -> int:
        if isinstance(self.max_features, str):
            rules = {"sqrt": np.sqrt(n_features), "log2": np.log2(n_features)}
            if self.max_features not in rules:
                raise ValueError(f"max_features must be a number, 'sqrt', 'log2' or None, not {self.max_features!r}.")
            return max(1, int(rules[self.max_features]))
        if self.max_features is None:
            return n_features
        check_scalar(self.max_features, "max_features", Real, min_val=0, include_boundaries="neither")
        is_count = isinstance(self.max_features, Integral)
        return max(1, int(self.max_features if is_count else self.max_features * n_features))

    def fit(self, X: Any, y: Outcome | Numbers) -> Self:  # noqa: N803
        values, outcome = validate_data(self, X, ensure_min_samples=2), _as_outcome(y)
        n, n_features = values.shape
        self.forest_ = grow_forest(
            values,
            outcome,
            n_trees=check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1),
            min_leaf=check_scalar(_count(self.min_samples_leaf, n), "min_samples_leaf", Integral, min_val=1),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            n_tried=self._n_tried(n_features),
            min_split=_count(self.min_samples_split, n),
            max_depth=n if self.max_depth is None else check_scalar(self.max_depth, "max_depth", Integral, min_val=1),
            bootstrap=self.bootstrap,
            n_bins=check_scalar(self.max_bins, "max_bins", Integral, min_val=2, max_val=256),
            threads=self.n_jobs if self.n_jobs and self.n_jobs > 0 else None,
        )
        self.unique_times_ = self.forest_.times
        self.is_event_time_ = np.isin(self.unique_times_, outcome.time[outcome.event])
        if self.oob_score:
            self.oob_prediction_ = self.forest_.out_of_bag_risk()
            self.oob_score_ = self.forest_.out_of_bag_concordance()
        return self

    def _values(self, table: Any) -> Floats:
        check_is_fitted(self, "forest_")
        return validate_data(self, table, reset=False)

    def _curves(self, curves: Floats, start: float, return_array: bool) -> Numbers:
        return curves if return_array else np.array([StepFunction(self.unique_times_, row, start) for row in curves])

    def predict(self, X: Any) -> Floats:  # noqa: N803
        values = self._values(X)
        return self.forest_.risk(values)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> Numbers:  # noqa: N803
        values = self._values(X)
        return self._curves(self.forest_.survival(values), 1.0, return_array)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> Numbers:  # noqa: N803
        values = self._values(X)
        return self._curves(self.forest_.cumulative_hazard(values), 0.0, return_array)

    def score(self, X: Any, y: Outcome | Numbers) -> float:  # noqa: N803
        """Harrell's C-index."""
        return concordance(self.predict(X), _as_outcome(y))

    def permutation_importance(self) -> Floats:
        check_is_fitted(self, "forest_")
        return self.forest_.permutation_importance()

    def minimal_depth(self) -> MinimalDepth:
        check_is_fitted(self, "forest_")
        return self.forest_.minimal_depth()
