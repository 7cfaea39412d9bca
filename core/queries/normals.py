"""A feature in tumours against normal tissue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, starter_hint
from core.atlas.layers import LAYERS, LayerKind
from core.errors import AnalysisError
from core.methods.tissue import MIN_NORMALS, TissueTest, compare_tissues
from core.stats.arrays import Numbers


@dataclass(frozen=True)
class Tissues:
    """Values indexed by patient."""

    cohort: Cohort
    tumours: pd.Series
    normals: pd.Series
    test: TissueTest


def normals_feature(
    cohorts: Sequence[Cohort], gene: str, layer: str | None, feature: str | None
) -> tuple[LayerKind, str]:
    """The feature on view if its layer has normal samples; otherwise the gene in the first layer that has."""
    for name in dict.fromkeys([layer or "expression", *LAYERS]):
        for cohort in _with_normals(cohorts, name):
            features = cohort.layer(name).features
            if names := features.loc[features["gene"].to_numpy() == gene, "feature"].tolist():
                return LAYERS[name], feature if feature and feature in names else names[0]
    return LAYERS["expression"], gene


def _with_normals(cohorts: Sequence[Cohort], layer: str) -> list[Cohort]:
    return [c for c in cohorts if layer in c.manifest.layers and c.manifest.layers[layer].normals >= MIN_NORMALS]


def _known(values: Numbers, patients: pd.Index) -> pd.Series:
    known = ~np.isnan(values)
    return pd.Series(values[known], patients if known.all() else patients[known])


def tumour_and_normal(cohorts: Sequence[Cohort], layer_name: str, feature: str) -> list[Tissues]:
    found = []
    for cohort in _with_normals(cohorts, layer_name):
        layer = cohort.layer(layer_name)
        if (row := layer.row_of(feature)) is not None:
            tumours = _known(layer.values[row], layer.patients)
            normals = _known(layer.normals[row], layer.normal_patients)
            if min(len(tumours), len(normals)) >= MIN_NORMALS:
                found.append(Tissues(cohort, tumours, normals, compare_tissues(tumours, normals)))
    if not found:
        hint = starter_hint(cohorts)
        raise AnalysisError(
            f"No cohort here has {feature} {LAYERS[layer_name].noun} in {MIN_NORMALS} or more normal samples.{hint}"
        )
    return found


def tissue_values(found: Sequence[Tissues]) -> pd.DataFrame:
    """A row a sample."""
    samples = [values for own in found for values in (own.tumours, own.normals)]
    names = pd.DataFrame([(own.cohort.name, tissue) for own in found for tissue in ("tumour", "normal")])
    table = names.set_axis(["cohort", "tissue"], axis=1).loc[names.index.repeat(list(map(len, samples)))]
    return table.assign(patient=np.concatenate([values.index for values in samples]), value=np.concatenate(samples))
