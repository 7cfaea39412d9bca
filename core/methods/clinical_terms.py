"""Clinical covariates as named model terms, which can be carried to another cohort."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.methods.covariates import CLINICAL, MIN_KNOWN_SHARE, design, is_categorical, merge_sparse_levels
from core.stats.arrays import Bools, Floats
from core.stats.outcome import MIN_EVENTS, Outcome

# Levels that can stand in for each other. Grade has two vocabularies, and neither translates into the other.
SCALES = (("I", "II", "III", "IV"), ("G1", "G2", "G3", "G4"), ("Low", "Intermediate", "High"))


def _terms(column: pd.Series) -> pd.DataFrame:
    name = str(column.name)
    titles = [name]
    if is_categorical(column):
        levels = merge_sparse_levels(column).cat.categories[1:]
        titles = [f"{name} ≥ {level.split(' + ')[0]}" if column.cat.ordered else f"{name}: {level}" for level in levels]
    return pd.DataFrame(design(column.to_frame(), [name]).terms.T, column.index, titles)


def term_variable(term: str) -> str:
    return re.split(" ≥ |: ", term)[0]


def _joined(parts: Sequence[pd.DataFrame], patients: pd.Index) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(index=patients), *parts], axis=1).astype(float)


def clinical_terms(covariates: pd.DataFrame, names: Sequence[str] = CLINICAL) -> pd.DataFrame:
    """Patients × terms, NaN where unknown."""
    return _joined([_terms(covariates[name]) for name in design(covariates, names).names], covariates.index)


def gain_patients(terms: Floats, outcome: Outcome) -> Bools:
    """Who a gain over these clinical terms (patients × terms) is scored on: those with them all, given ten events.

    In the others, a layer can gain by merely standing in for the unknown value.
    """
    complete: Bools = np.isnan(terms).sum(axis=1) == 0
    return complete if np.count_nonzero(outcome.event & complete) >= MIN_EVENTS else np.zeros_like(complete)


def _carried(source: pd.Series, target: pd.Series) -> pd.DataFrame | None:
    if is_categorical(source) != is_categorical(target):
        return None
    if not is_categorical(source):
        return target.astype(float).to_frame()
    by_level = _terms(source).groupby(source.astype(object)).first()
    for scale in SCALES:
        if by_level.index.isin(scale).sum() > 1:  # a level that the source lacks counts as the next below, or above
            by_level = by_level.combine_first(by_level.reindex(scale).ffill().bfill())
    return by_level.reindex(target.astype(object)).set_axis(target.index)


def carried_terms(source: pd.DataFrame, target: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """The source's covariates that half of the target's patients have too, and their terms in the source's coding."""
    shared = [name for name in design(source, CLINICAL).names if name in target]
    usable = {
        name: terms
        for name in shared
        if (terms := _carried(source[name], target[name])) is not None
        and np.mean(terms.notna().to_numpy()) >= MIN_KNOWN_SHARE
    }
    return list(usable), _joined(list(usable.values()), target.index)
