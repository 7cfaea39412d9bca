"""Whether two cohorts are of one cancer, and whether they hold any of the same people."""

from functools import lru_cache

import numpy as np

from core.atlas.cohort import Cohort
from core.atlas.diseases import covers
from core.methods.set_index import standardise

MIN_COMPARED_GENES, MAX_COMPARED_GENES = 200, 1000
# Strangers' times match now and then by chance. The same people's match unless their follow-up has grown.
MIN_MATCHING_SHARE, MAX_ROUNDING_DAYS = 0.15, 1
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


@lru_cache(maxsize=4096)
def shared_patients(first: Cohort, second: Cohort) -> frozenset[str]:
    """The second's patients who are in the first: by id, or if imported again under other ids, by their expression."""
    by_id = _with_same_ids(first, second)
    return frozenset(
        by_id if first.manifest.tcga and second.manifest.tcga else by_id | _with_same_tumours(first, second)
    )
