"""Who is in a cohort."""

import math

import pandas as pd

from core.atlas.cohort import Cohort
from core.methods.comparison import DAYS_PER_YEAR
from core.methods.covariates import is_categorical
from core.stats.kaplan_meier import kaplan_meier
from core.stats.outcome import Outcome

MAX_DECIMALS = 4


def endpoint_summary(cohort: Cohort) -> pd.DataFrame:
    """Median survival is NaN when not reached. Follow-up is the reverse Kaplan-Meier median."""
    rows = []
    for endpoint, record in cohort.manifest.endpoints.items():
        outcome = cohort.patients(endpoint).outcome
        median, follow_up = (
            kaplan_meier(o).median / DAYS_PER_YEAR for o in (outcome, Outcome(outcome.time, ~outcome.event))
        )
        rows.append((endpoint, record.patients, record.events, median, follow_up, record.weak))
    return pd.DataFrame(rows, columns=["endpoint", "patients", "events", "median_years", "follow_up_years", "weak"])


def _rounded_alike(*values: float) -> list[str]:
    """To two digits of their spread, and of the one nearest to zero."""
    if all(value.is_integer() for value in values):
        return [f"{value:z.0f}" for value in values]
    sizes = [size for size in (max(values) - min(values), *map(abs, values)) if 0 < size < math.inf]
    decimals = 1 - math.floor(math.log10(min(sizes, default=10)))
    return [f"{value:z.{max(decimals, 0)}f}" if decimals <= MAX_DECIMALS else f"{value:z.4g}" for value in values]


def covariate_summary(cohort: Cohort) -> pd.DataFrame:
    rows = []
    for name, column in cohort.covariates.items():
        if is_categorical(column):
            counts = column.value_counts(sort=not column.cat.ordered)
            summary = "; ".join(f"{level}: {count:,}" for level, count in counts[counts > 0].items())
        else:
            low, middle, high = column.quantile([0.25, 0.5, 0.75])
            summary = "median {} (quartiles {} to {})".format(*_rounded_alike(middle, low, high))
        rows.append((name, summary, int(column.isna().sum())))
    return pd.DataFrame(rows, columns=["covariate", "summary", "unknown"])
