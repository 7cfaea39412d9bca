"""The main test: Cox regression of each feature, plain or adjusted, with q over all of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.methods.covariates import design
from core.stats.arrays import Bools, Ints, Numbers
from core.stats.cox import cox_scan
from core.stats.multiplicity import benjamini_hochberg
from core.stats.outcome import Outcome
from core.stats.parallel import Progress, part, silent

MAX_Q = 0.05
ESTIMATES = ["hr", "ci_low", "ci_high", "z", "p", "se", "hr_unadjusted"]


def scan_features(
    values: Numbers,
    columns: Ints,
    outcome: Outcome,
    covariates: pd.DataFrame,
    *,
    adjust: Sequence[str] = (),
    grouped: bool = False,
    expressed: Bools | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each row of `values`, whose `columns` are the patients of `outcome` and `covariates`."""
    adjustment = design(covariates, adjust)
    known = adjustment.complete
    patients, outcome, terms = columns[known], outcome[known], adjustment.terms[:, known]
    table = cox_scan(values, outcome, terms, grouped=grouped, patients=patients, progress=part(progress, 0, 0.8))
    plain = cox_scan(values, outcome, grouped=grouped, patients=patients) if adjustment.names else table
    table["hr_unadjusted"] = plain["hr"]
    table["adjusted_for"] = ",".join(adjustment.names)
    if expressed is not None:
        table.loc[~expressed, ESTIMATES] = np.nan
        table.loc[~expressed, "note"] = "not expressed"
    return table.assign(q=benjamini_hochberg(table["p"].to_numpy()))
