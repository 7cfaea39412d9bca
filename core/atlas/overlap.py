"""Whether two cohorts are of one cancer, and whether they hold any of the same people."""

from functools import lru_cache

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.diseases import covers
from core.methods.covariates import is_categorical
from core.methods.set_index import standardise

MIN_COMPARED_GENES, MAX_COMPARED_GENES = 200, 1000
# Strangers' times match now and then by chance. The same people's match unless their follow-up has grown.
MIN_MATCHING_SHARE, MAX_ROUNDING_DAYS = 0.15, 1
MIN_HISTORIES, MIN_DISTINCT_SHARE = 20, 0.7
# Different patients' z-scores stay well below this, and one sample in two cohorts stays above it.
SAME_SAMPLE_CORRELATION = 0.93


def same_cancer(first: Cohort, second: Cohort) -> bool:
    one, other = first.manifest.cancer, second.manifest.cancer
    return covers([one], other) and covers([other], one)


def _with_same_ids(first: Cohort, second: Cohort) -> set[str]:
    """A TCGA barcode is one person anywhere. Other ids, such as P1, recur, so follow-up times must match as well."""
    ids = sorted(set(first.follow_up.index.to_numpy()).intersection(second.follow_up.index.to_numpy()))
    if not ids or first.manifest.tcga or second.manifest.tcga:
        return set(ids)
    one, other = (cohort.follow_up.loc[ids].filter(like=".days").to_numpy() for cohort in (first, second))
    matching = (np.abs(one[:, :, None] - other[:, None, :]) <= MAX_ROUNDING_DAYS).any(axis=(1, 2))
    return set(ids) if matching.mean() >= MIN_MATCHING_SHARE else set()


def _with_same_tumours(first: Cohort, second: Cohort) -> set[str]:
    if not all("expression" in cohort.manifest.layers for cohort in (first, second)):
        return set()
    layers = [cohort.layer("expression") for cohort in (first, second)]
    expressed = [layer.features.loc[layer.features["expressed"], "feature"] for layer in layers]
    genes = expressed[0][expressed[0].isin(expressed[1])]
    if len(genes) < MIN_COMPARED_GENES:
        return set()
    genes = genes.iloc[:: -(-len(genes) // MAX_COMPARED_GENES)]
    rows = [own.index[own.isin(genes)] for own in expressed]
    one, other = (standardise(standardise(layer.values[row]).T) for layer, row in zip(layers, rows, strict=True))
    return set(layers[1].patients[np.max(one @ other.T, axis=0) / (len(genes) - 1) > SAME_SAMPLE_CORRELATION])


@lru_cache(maxsize=512)
def _histories(cohort: Cohort, endpoint: str, with_age: bool) -> pd.Series:
    """One number for each patient's follow-up and age."""
    patients = cohort.patients(endpoint)
    age = patients.covariates["age"].round().fillna(0).to_numpy() if with_age else 0
    return pd.Series(2 * patients.outcome.time.round() + patients.outcome.event + 1e6 * age, patients.ids)


def _with_same_histories(first: Cohort, second: Cohort) -> set[str]:
    """One match may be chance, so most of the smaller cohort must match, on values that seldom repeat."""
    with_age = all(
        "age" in cohort.covariates and not is_categorical(cohort.covariates["age"]) for cohort in (first, second)
    )
    found: set[str] = set()
    for endpoint in first.manifest.endpoints.keys() & second.manifest.endpoints.keys():
        one, other = (_histories(cohort, endpoint, with_age) for cohort in (first, second))
        smaller, larger = sorted((one, other), key=len)
        telling = len(smaller) >= MIN_HISTORIES and larger.nunique() >= MIN_DISTINCT_SHARE * len(larger)
        if telling and smaller.isin(larger).mean() >= (0.5 if with_age else 0.8):
            found |= set(other.index[other.isin(one)])
    return found


@lru_cache(maxsize=4096)
def shared_patients(first: Cohort, second: Cohort) -> frozenset[str]:
    """The second's patients who are in the first: by id, or under other ids by their follow-up or their tumours."""
    found = _with_same_ids(first, second)
    if not (first.manifest.tcga and second.manifest.tcga):
        found = found or _with_same_histories(first, second)
        found |= _with_same_tumours(first, second) if same_cancer(first, second) else set()
    return frozenset(found)
