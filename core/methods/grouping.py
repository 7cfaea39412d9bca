"""Split patients by a value for survival curves. Splits are made on the value, so ties stay together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from core.errors import AnalysisError
from core.methods.covariates import merge_sparse_levels
from core.stats.arrays import Floats, Ints
from core.stats.log_rank import log_rank_many
from core.stats.multiplicity import permutation_p
from core.stats.outcome import MIN_GROUP, Outcome

Cutoff = Literal["median", "tertiles", "quartiles", "value", "best"]

N_CUTOFF_SHUFFLES = 2000
MAX_CURVES = 8
SEED = 1992


@dataclass(frozen=True)
class Grouping:
    """`codes` numbers each patient's label, or is −1. Where `ordered`, the last label is compared with the first."""

    labels: tuple[str, ...]
    codes: Ints
    description: str
    ordered: bool = True
    corrected_p: float | None = None


def by_value(values: Floats, outcome: Outcome, cutoff: Cutoff = "median", at: float | None = None) -> Grouping:
    """A patient must be strictly above a cut-off to be in the higher group."""
    if cutoff in ("tertiles", "quartiles"):
        labels = ("Low", "Middle", "High") if cutoff == "tertiles" else ("Lowest", "Second", "Third", "Highest")
        edges = np.quantile(values, np.arange(1, len(labels)) / len(labels))
        if len(np.unique(edges)) < len(edges):
            raise AnalysisError(f"Too many patients share one value to form {cutoff}. Try the median.")
        where = ", ".join(f"{edge:.4g}" for edge in edges)
        return Grouping(labels, np.searchsorted(edges, values), f"split into {cutoff} (at {where})")
    corrected_p = None
    if cutoff == "best":
        (edge, corrected_p), name = _best_cutoff(values, outcome), "the best cut-off"
    elif cutoff == "value":
        if at is None:
            low, middle, high = np.quantile(values, [0, 0.5, 1])
            raise AnalysisError(f"Type the cut-off. Values run from {low:.4g} to {high:.4g}, with median {middle:.4g}.")
        edge, name = at, "a chosen value"
    else:
        edge, name = float(np.median(values)), "the median"
        if edge == values.max() > values.min():  # nobody is above it, so its ties form the high group
            return Grouping(("Low", "High"), (values >= edge).astype(np.int64), f"split just below {name} ({edge:.4g})")
    return Grouping(
        ("Low", "High"), (values > edge).astype(np.int64), f"split at {name} ({edge:.4g})", True, corrected_p
    )


def _best_cutoff(values: Floats, outcome: Outcome) -> tuple[float, float]:
    """The percentile from 10 to 90 with the largest log-rank statistic; p repeats the search on shuffled outcomes."""
    edges = np.unique(np.quantile(values, np.arange(10, 91) / 100, method="lower"))
    n_high = (values[:, None] > edges).sum(axis=0)
    edges = edges[np.minimum(n_high, len(values) - n_high) >= max(MIN_GROUP, len(values) // 10)]
    if not len(edges):
        raise AnalysisError("No cut-off leaves enough patients on both sides. Try the median.")
    labels = np.where(values[:, None] > edges, 1, -1).astype(np.int8)
    chi2 = log_rank_many(labels, outcome, outcome.shuffled_orders(N_CUTOFF_SHUFFLES, SEED))
    best = chi2.max(axis=1)
    return float(edges[chi2[0].argmax()]), permutation_p(best[0], best[1:])


def by_level(column: pd.Series) -> Grouping:
    """One curve a level. Sparse ordered levels are merged; of unordered ones, only the commonest are drawn."""
    column = merge_sparse_levels(column) if column.cat.ordered else column
    counts = column.value_counts(sort=False)
    common = counts[counts >= MIN_GROUP].nlargest(MAX_CURVES).index
    levels = [level for level in counts.index if level in common]
    if len(levels) < 2:
        raise AnalysisError(f"Fewer than two groups have {MIN_GROUP} patients here. Try another variable.")
    codes = column.cat.set_categories(levels).cat.codes.to_numpy(dtype=np.int64)
    n_left_out = int(np.count_nonzero(codes < 0))
    description = f"grouped by level ({n_left_out} in rarer levels left out)" if n_left_out else "grouped by level"
    return Grouping(tuple(levels), codes, description, ordered=bool(column.cat.ordered) or len(levels) == 2)
