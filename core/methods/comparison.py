"""Everything that stands beside a set of survival curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import AnalysisError
from core.methods.covariates import design
from core.methods.feature_scan import fit_features
from core.methods.grouping import Grouping, by_value
from core.stats.arrays import Floats
from core.stats.cox import fit_cox, proportional_hazards_p
from core.stats.kaplan_meier import Curve, MeanDifference, kaplan_meier, restricted_mean_difference
from core.stats.log_rank import log_rank
from core.stats.outcome import MIN_EVENTS, MIN_GROUP, Outcome
from core.stats.power import detectable_ratios

DAYS_PER_YEAR = 365.25
HORIZON_YEARS = (5, 3, 2, 1, 0.5)


@dataclass(frozen=True)
class Effect:
    """One term's Cox result. NaN is "not estimable", and `note` says why."""

    n: int
    events: int
    hr: float
    ci_low: float
    ci_high: float
    p: float
    note: str
    adjusted_for: str
    hr_unadjusted: float
    proportional_hazards_p: float
    detectable: tuple[float, float]


def effect_of(
    values: Floats, outcome: Outcome, covariates: pd.DataFrame, adjust: Sequence[str], *, grouped: bool
) -> Effect:
    """The same fit as a whole scan gives for this feature, with its checks."""
    everyone = np.arange(len(outcome))
    row = fit_features(values[None], everyone, outcome, covariates, adjust=adjust, grouped=grouped).iloc[0]
    terms = np.vstack([design(covariates, adjust).terms, values])
    known = np.isnan(terms).sum(axis=0) == 0
    hazards_p, detectable = np.nan, (np.nan, np.nan)
    if not np.isnan(row["hr"]):
        hazards_p = proportional_hazards_p(fit_cox(terms[:, known], outcome[known]))
    if not np.isnan(row["p"]):
        detectable = detectable_ratios(row["events"], float(values[known].mean()) if grouped else None)
    shared = row[["n", "events", "hr", "ci_low", "ci_high", "p", "note", "adjusted_for", "hr_unadjusted"]]
    return Effect(*shared, hazards_p, detectable)  # type: ignore[call-arg]


@dataclass(frozen=True)
class Group:
    label: str
    n: int
    events: int
    curve: Curve


@dataclass(frozen=True)
class Comparison:
    """`effect` and `mean_difference` compare the last group with the first, where the groups have an order."""

    grouping: Grouping
    groups: tuple[Group, ...]
    log_rank_p: float
    effect: Effect | None
    mean_difference: MeanDifference | None


def horizon_days(outcome: Outcome) -> float:
    """The longest standard horizon that a tenth of the patients reach. It never looks at the groups."""
    reached = float(np.quantile(outcome.time, 0.9))
    return next((years * DAYS_PER_YEAR for years in HORIZON_YEARS if years * DAYS_PER_YEAR <= reached), reached)


def median_split_difference(values: Floats, outcome: Outcome) -> MeanDifference:
    """Restricted mean survival above the median against the rest, whatever cut-off the curves use."""
    high = by_value(values, outcome).codes == 1
    return restricted_mean_difference(kaplan_meier(outcome[high]), kaplan_meier(outcome[~high]), horizon_days(outcome))


def require_events(outcome: Outcome) -> None:
    if outcome.n_events < MIN_EVENTS:
        raise AnalysisError(
            f"Too few events ({outcome.n_events}) among these {len(outcome)} patients; {MIN_EVENTS} are needed. "
            "Try another endpoint or cohort, or more patients."
        )


def compare(grouping: Grouping, outcome: Outcome, covariates: pd.DataFrame, adjust: Sequence[str] = ()) -> Comparison:
    shown = grouping.codes >= 0
    require_events(outcome[shown])
    groups = []
    for code, label in enumerate(grouping.labels):
        members = outcome[grouping.codes == code]
        if len(members) < MIN_GROUP:
            raise AnalysisError(
                f"Too few patients in the group “{label}” ({len(members)}); a curve needs {MIN_GROUP}. "
                "Try another cohort, cut-off or selection."
            )
        groups.append(Group(label, len(members), members.n_events, kaplan_meier(members)))
    effect = difference = None
    if grouping.ordered:
        contrast = np.select([grouping.codes == 0, grouping.codes == len(groups) - 1], [0.0, 1.0], np.nan)
        effect = effect_of(contrast, outcome, covariates, adjust, grouped=True)
        difference = restricted_mean_difference(groups[-1].curve, groups[0].curve, horizon_days(outcome))
    return Comparison(grouping, tuple(groups), log_rank(outcome[shown], grouping.codes[shown]).p, effect, difference)
