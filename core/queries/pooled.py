"""Pool a forest's rows: within one endpoint and adjustment, with no patient counted twice."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Patients
from core.atlas.overlap import shared_patients
from core.methods.covariates import design
from core.stats.arrays import Floats
from core.stats.cox import firth_estimate
from core.stats.pooling import MIN_POOLED, Pooled, random_effects


def _mutated(cohort: Cohort, row: pd.Series) -> tuple[Patients, Floats]:
    patients = cohort.patients(row["endpoint"], row["layer"])
    return patients, cohort.mutation_states([row["feature"]])[0, patients.columns]


def _firth(patients: Patients, values: Floats, adjusted_for: str) -> tuple[float, float]:
    terms = np.vstack([design(patients.covariates, adjusted_for.split(",")).terms, values])
    known = np.isnan(terms).sum(axis=0) == 0
    return firth_estimate(terms[:, known], patients.outcome[known])


def pool(
    rows: pd.DataFrame,
    cohorts: Sequence[Cohort],
    groups: Callable[[Cohort, pd.Series], tuple[Patients, Floats]] = _mutated,
) -> dict[tuple[str, str], Pooled]:
    """An estimate by endpoint and adjustment, from three or more separate cohorts. Of overlaps, the larger counts.

    `groups` gives the 0 or 1 behind a row of the mutations layer, for when it has only a one-sided limit.
    """
    by_name, pooled = {cohort.name: cohort for cohort in cohorts}, {}
    if "feature" in rows and rows["feature"].nunique() > 1:
        return {}
    one_sided = rows["p"].notna() & (rows["layer"] == "mutations") if "layer" in rows else False
    usable = rows[rows["hr"].notna() | one_sided].sort_values("events", ascending=False, kind="stable")
    for (endpoint, adjusted_for), same in usable.groupby(["endpoint", "adjusted_for"]):
        counted: list[Cohort] = []
        estimates = []
        for _, row in same.iterrows() if len(same) >= MIN_POOLED else ():
            cohort = by_name[row["cohort"]]
            if not any(shared_patients(cohort, other) for other in counted):
                counted.append(cohort)
                fitted = np.log(row["hr"]), row["se"]
                estimates.append(_firth(*groups(cohort, row), str(adjusted_for)) if np.isnan(row["hr"]) else fitted)
        if len(estimates) >= MIN_POOLED:
            pooled[endpoint, adjusted_for] = random_effects(*np.transpose(estimates))
    return pooled
