"""Clinical covariates as model terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.stats.arrays import Bools, Floats
from core.stats.outcome import MIN_GROUP

CLINICAL = ("age", "sex", "stage", "grade")
MIN_KNOWN_SHARE = 0.5


def merge_sparse_levels(column: pd.Series) -> pd.Series:
    """Merge each level of under five patients with its smaller neighbour, or if unordered with the next rarest."""
    counts = column.value_counts(sort=False)
    levels = [[level] for level in counts.index[counts > 0]]
    sizes = counts[counts > 0].tolist()
    while len(levels) > 1 and min(sizes) < MIN_GROUP:
        sparse = sizes.index(min(sizes))
        others = [i for i in range(len(levels)) if i != sparse and (abs(i - sparse) == 1 or not column.cat.ordered)]
        first, second = sorted((sparse, min(others, key=sizes.__getitem__)))
        levels[first] += levels.pop(second)
        sizes[first] += sizes.pop(second)
    names = [" + ".join(merged) for merged in levels]
    renamed = {level: name for merged, name in zip(levels, names, strict=True) for level in merged}
    return column.astype(object).map(renamed).astype(pd.CategoricalDtype(names, ordered=column.cat.ordered))


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _terms(column: pd.Series) -> Floats:
    """Ordered levels are coded as steps ("II or later"): the same Cox model as dummies, and a better LASSO."""
    if not is_categorical(column):
        return column.to_numpy(dtype=float)[None]
    merged = merge_sparse_levels(column)
    codes, levels = merged.cat.codes.to_numpy(), np.arange(1, len(merged.cat.categories))[:, None]
    return np.where(codes < 0, np.nan, codes >= levels if merged.cat.ordered else codes == levels)


@dataclass(frozen=True)
class Design:
    """`terms` is terms × patients, NaN where unknown, for the covariates in `names`."""

    names: tuple[str, ...]
    terms: Floats

    @property
    def complete(self) -> Bools:
        return np.isnan(self.terms).sum(axis=0) == 0


def design(covariates: pd.DataFrame, names: Sequence[str]) -> Design:
    """Leave out covariates that are absent, constant, or known for under half of these patients."""
    terms = {
        name: _terms(covariates[name])
        for name in names
        if name in covariates and covariates[name].notna().mean() >= MIN_KNOWN_SHARE and covariates[name].nunique() > 1
    }
    used = tuple(name for name in terms if len(terms[name]))
    return Design(used, np.concatenate([np.empty((0, len(covariates))), *terms.values()]))
