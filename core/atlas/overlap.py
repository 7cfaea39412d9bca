"""Whether two cohorts are of one cancer, and whether they hold any of the same people."""

from functools import lru_cache

import numpy as np

from core.atlas.cohort import Cohort
from core.atlas.diseases import covers
from core.methods.set_index import standardise

MIN_COMPARED_GENES, MAX_COMPARED_GENES = 200, 1000
# Different patients' z-scores stay well below this, and one sample in two cohorts stays above it.
SAME_SAMPLE_CORRELATION = 0.93


def same_cancer(first: Cohort, second: Cohort) -> bool:
    one, other = first.manifest.cancer, second.manifest.cancer
    return covers([one], other) and covers([other], one)


def _shares_ids(first: Cohort, second: Cohort) -> bool:
    """A TCGA barcode is one person anywhere. Other ids, such as P1, recur, so a follow-up time must match as well."""
    ids = sorted(set(first.follow_up.index.to_numpy()).intersection(second.follow_up.index.to_numpy()))
    if not len(ids) or first.manifest.tcga or second.manifest.tcga:
        return bool(len(ids))
    days = [f"{endpoint}.days" for endpoint in first.manifest.endpoints if endpoint in second.manifest.endpoints]
    return bool((first.follow_up.loc[ids, days].round() == second.follow_up.loc[ids, days].round()).any(axis=None))


def _shares_samples(first: Cohort, second: Cohort) -> bool:
    if not all("expression" in cohort.manifest.layers for cohort in (first, second)):
        return False
    layers = [cohort.layer("expression") for cohort in (first, second)]
    expressed = [layer.features.loc[layer.features["expressed"], "feature"] for layer in layers]
    genes = expressed[0][expressed[0].isin(expressed[1])]
    if len(genes) < MIN_COMPARED_GENES:
        return False
    genes = genes.iloc[:: -(-len(genes) // MAX_COMPARED_GENES)]
    rows = [own.index[own.isin(genes)] for own in expressed]
    one, other = (standardise(standardise(layer.values[row]).T) for layer, row in zip(layers, rows, strict=True))
    return bool(np.max(one @ other.T) / (len(genes) - 1) > SAME_SAMPLE_CORRELATION)


@lru_cache(maxsize=4096)
def share_patients(first: Cohort, second: Cohort) -> bool:
    """By their ids, or where a cohort was imported again under other ids, by their tumours' expression."""
    if first.manifest.tcga and second.manifest.tcga:
        return _shares_ids(first, second)
    return _shares_ids(first, second) or (same_cancer(first, second) and _shares_samples(first, second))
