"""Patients who are in two cohorts."""

import pandas as pd

from core.atlas.cohort import Cohort


def shared_patients(first: Cohort, second: Cohort) -> pd.Index:
    """A TCGA barcode is one person anywhere. Other ids, such as P1, recur, so a follow-up time must match as well."""
    ids = first.follow_up.index.intersection(second.follow_up.index)
    if ids.empty or first.manifest.tcga or second.manifest.tcga:
        return ids
    times, other_times = (c.follow_up.loc[ids].filter(like=".days").round().to_numpy() for c in (first, second))
    return ids[(times[:, :, None] == other_times[:, None, :]).any(axis=(1, 2))]
