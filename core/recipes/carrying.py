"""Carry a layer's features from the cohort that trains a model to one that uses it."""

from functools import lru_cache

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.gene_sets import places
from core.atlas.layers import LAYERS
from core.errors import AnalysisError
from core.methods.covariates import MIN_KNOWN_SHARE
from core.methods.set_index import standardise
from core.stats.arrays import Bools, Floats

MIN_SHARED_SHARE = 0.25
MIN_SCALED_PATIENTS = 10
# Calls mean the same on any platform.
CALLED_LAYERS = ("mutations", "arms")


@lru_cache(maxsize=128)
def _measured(cohort: Cohort, name: str) -> Bools:
    layer = cohort.layer(name)
    values = layer.values
    usable = layer.features["expressed"].to_numpy() & (np.mean(~np.isnan(values), axis=1) >= MIN_KNOWN_SHARE)
    if name not in CALLED_LAYERS:
        usable &= np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    return usable


def shared_features(features: pd.Index, target: Cohort, layer: str) -> Bools:
    """Which of them the target measures. Refuses when too few are, or when they cannot be put on one scale."""
    # In an exome, a gene without a row is wild type in everyone.
    unlisted = LAYERS[layer].grouped and bool(np.isinf(target.panel_sizes).mean() >= MIN_KNOWN_SHARE)
    rows = places(pd.Index(target.layer(layer).features["feature"]), features)
    shared = np.append(_measured(target, layer), unlisted)[rows]
    if layer not in CALLED_LAYERS and (n := len(target.layer(layer).patients)) < MIN_SCALED_PATIENTS:
        raise AnalysisError(
            f"{target.name} has too few tumours with {LAYERS[layer].noun} ({n}): it takes {MIN_SCALED_PATIENTS} to "
            "put their values on the model's scale."
        )
    if shared.mean() < MIN_SHARED_SHARE:
        raise AnalysisError(
            f"Too few features are shared: {target.name} measures {shared.sum():,} of the training cohort's "
            f"{len(shared):,} ({LAYERS[layer].noun}), and a quarter are needed. Try another layer."
        )
    return shared


def on_scale_of(source: pd.DataFrame, target: Cohort, layer: str) -> pd.DataFrame:
    """The target's tumours × the source's features, NaN where unknown. Each gets the source's mean and SD."""
    measured = target.layer(layer)
    if measured.kind.grouped:
        return target.mutated(list(source.columns)).T
    values = measured.values[pd.Index(measured.features["feature"]).get_indexer(source.columns)].astype(float)
    if layer in CALLED_LAYERS:
        return pd.DataFrame(values.T, measured.patients, source.columns)
    scaled = standardise(values).T * source.std().to_numpy() + source.mean().to_numpy()
    return pd.DataFrame(np.where(np.isnan(values.T), np.nan, scaled), measured.patients, source.columns)


def share_known(values: Floats) -> Floats:
    """Of patients × a model's features. Below `MIN_SHARED_SHARE`, a prediction is little but the training mean."""
    return np.mean(~np.isnan(values), axis=1) if values.shape[1] else np.ones(len(values))
