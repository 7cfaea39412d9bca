"""Pool a forest's rows: within one endpoint and adjustment, with no patient counted twice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.methods.covariates import design
from core.stats.cox import firth_estimate
from core.stats.pooling import MIN_POOLED, Pooled, random_effects


def _identities(cohort: Cohort, endpoint: str) -> set[object]:
    """A TCGA barcode is one person anywhere. Other ids, such as P1, recur, so the follow-up must match as well."""
    if cohort.manifest.tcga:
        return set(cohort.follow_up.index)
    return set(cohort.follow_up[f"{endpoint}.days"].dropna().round().items())


def _firth(cohort: Cohort, row: pd.Series) -> tuple[float, float]:
    layer, patients = cohort.layer(row["layer"]), cohort.patients(row["endpoint"], row["layer"])
    adjustment = design(patients.covariates, row["adjusted_for"].split(","))
    terms = np.vstack([adjustment.terms, layer.values[layer.row_of(row["feature"]), patients.columns]])
    return firth_estimate(terms[:, adjustment.complete], patients.outcome[adjustment.complete])


def pool(rows: pd.DataFrame, cohorts: Sequence[Cohort]) -> dict[tuple[str, str], Pooled]:
    """An estimate by endpoint and adjustment, from three or more separate cohorts. Of overlaps, the larger counts."""
    by_name, pooled = {cohort.name: cohort for cohort in cohorts}, {}
    if "feature" in rows and rows["feature"].nunique() > 1:
        return {}
    one_sided = rows["p"].notna() & (rows["layer"] == "mutations") if "layer" in rows else False
    usable = rows[rows["hr"].notna() | one_sided].sort_values("events", ascending=False, kind="stable")
    for (endpoint, adjusted_for), same in usable.groupby(["endpoint", "adjusted_for"]):
        counted: set[object] = set()
        estimates = []
        for _, row in same.iterrows() if len(same) >= MIN_POOLED else ():
            cohort = by_name[row["cohort"]]
            if counted.isdisjoint(people := _identities(cohort, str(endpoint))):
                counted |= people
                estimates.append(_firth(cohort, row) if np.isnan(row["hr"]) else (np.log(row["hr"]), row["se"]))
        if len(estimates) >= MIN_POOLED:
            pooled[endpoint, adjusted_for] = random_effects(*np.transpose(estimates))
    return pooled
