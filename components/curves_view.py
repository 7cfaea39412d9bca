"""Survival curves as an exhibit, and what they mean in words."""

import numpy as np
from dash import html

from components import numbers
from components.exhibit import Exhibit
from components.survival_figure import DAYS_PER_UNIT, survival_figure
from components.text import Content, term
from core.atlas.layers import endpoint_title
from core.methods.comparison import Effect
from core.queries.curves import Curves

COX_METHODS = "Hazard ratios are from Cox regression with Efron ties, and p from the likelihood-ratio test"


def _effect_line(contrast: str, effect: Effect, *, with_p: bool = True) -> str:
    if np.isnan(effect.p):
        return f"{contrast}: not estimable ({effect.note})"
    interval = numbers.ratio(effect.hr, effect.ci_low, effect.ci_high, level="95% CI ")
    return f"{contrast}: HR {interval}" + f", p = {numbers.probability(effect.p)}" * with_p


def _statistics_lines(curves: Curves, own_test: str | None) -> list[str]:
    """A grouping that saw the outcome makes the usual p too small, so only `own_test` or the corrected p is shown."""
    comparison, lines = curves.comparison, []
    if comparison.grouping.corrected_p is not None:
        own_test = (
            f"p = {numbers.probability(comparison.grouping.corrected_p)}, corrected for the search; HR is optimistic"
        )
    tests = own_test or f"log-rank p = {numbers.probability(comparison.log_rank_p)}" * (len(comparison.groups) > 1)
    if effect := comparison.effect:
        contrast = f"{comparison.groups[-1].label[:24]} vs {comparison.groups[0].label[:24]}"
        lines.append(_effect_line(contrast, effect, with_p=not own_test) + f"; {tests}" * (not own_test))
    if tests and (own_test or not effect):
        lines.append(tests[0].upper() + tests[1:] if not tests.startswith("p ") else tests)
    if curves.continuous:
        lines.append(_effect_line("Continuous, per SD", curves.continuous))
    if (main := curves.continuous or effect) and main.proportional_hazards_p < 0.05 and not own_test:
        lines.append("Hazards are not proportional, so HR is an average over follow-up")
    if effect and effect.adjusted_for:
        lines.append(
            f"HR {numbers.adjustment_words(effect.adjusted_for)} (n = "
            f"{(curves.continuous or effect).n:,}); curves and log-rank are not"
        )
    return lines


def curves_exhibit(
    curves: Curves,
    subject: str,
    unit: str,
    *,
    measured: str = "",
    exploratory: bool = False,
    own_test: str | None = None,
) -> Exhibit:
    """`measured` is a sentence on how the value was obtained, for the methods paragraph."""
    cohort, comparison, endpoint = curves.cohort, curves.comparison, endpoint_title(curves.endpoint)
    title = f"{subject} in {cohort.name}"
    conditions = "; ".join(filter(None, (comparison.grouping.description, curves.selection)))
    heading = [title, *[f"Exploratory: {conditions}"] * exploratory, *_statistics_lines(curves, own_test)]
    origin = f" from {cohort.manifest.time_origin}" * bool(cohort.manifest.time_origin)
    n, events = (sum(getattr(group, field) for group in comparison.groups) for field in ("n", "events"))
    methods = [
        f"Kaplan-Meier estimates of {endpoint}{origin} in {n:,} patients ({events:,} "
        f"events) of {cohort.manifest.title}, "
        f"with 95% log-log confidence bands. {measured}".strip(),
        f"Patients were {conditions}.",
    ]
    if effect := comparison.effect:
        test = f"Hazard ratios are from Cox regression with Efron ties ({own_test})" if own_test else COX_METHODS
        methods.append(
            f"{test}, {numbers.adjustment_words(effect.adjusted_for)}; intervals for groups are profile-likelihood."
        )
    if comparison.grouping.corrected_p is not None:
        methods.append(
            "The cut-off's p repeats the search, from the 10th to the 90th percentile, on shuffled outcomes."
        )
    figure = survival_figure(comparison, heading, endpoint[0].upper() + endpoint[1:], unit)
    return Exhibit(figure, ". ".join(heading), " ".join(methods), [cohort])


def _fact(name: Content, *words: Content) -> list[Content]:
    return [html.Dt(name), html.Dd(list(words))]


def effect_facts(curves: Curves, unit: str) -> list[Content]:
    """The checks on the main test: the continuous one, if there is one."""
    effect, difference = curves.continuous or curves.comparison.effect, curves.comparison.mean_difference
    facts = []
    if effect and effect.adjusted_for:
        facts += _fact(
            "Without adjustment", f"HR {numbers.number(effect.hr_unadjusted)} in the same {effect.n:,} patients."
        )
    if effect and effect.p >= 0.05:
        facts += _fact(
            "What could have been found",
            f"With {effect.events:,} events, a ratio beyond {effect.detectable_hr:.2f} "
            f"or {1 / effect.detectable_hr:.2f}"
            f"{' per SD' * bool(curves.continuous)} (80% power). A smaller effect is not ruled out.",
        )
    if effect and not np.isnan(hazards_p := effect.proportional_hazards_p):
        verdict = "No sign that the ratio changes with time"
        if hazards_p < 0.05:
            verdict = "The effect changes with time, so the ratio is an average over follow-up"
        facts += _fact(
            term("proportional hazards", "Proportional hazards"), f"{verdict} (p = {numbers.probability(hazards_p)})."
        )
    if difference:
        groups = curves.comparison.groups
        who = "Above the median" if curves.split_on_value else f"{groups[-1].label}, against {groups[0].label}"
        shift, low, high = (
            np.array([difference.difference, difference.ci_low, difference.ci_high]) / DAYS_PER_UNIT["months"]
        )
        horizon = (
            f"{difference.horizon / DAYS_PER_UNIT[unit]:.3g} {unit}"
            if unit != "days"
            else f"{difference.horizon:.0f} days"
        )
        words = f"{who}: {shift:+.1f} months (95% CI {low:+.1f} to {high:+.1f}) within the first {horizon}."
        short = f"Not estimable: one group's follow-up ends before {horizon}."
        facts += _fact(term("restricted mean", "Restricted mean survival"), short if np.isnan(shift) else words)
    return facts


def cohort_facts(curves: Curves) -> list[Content]:
    manifest, facts = curves.cohort.manifest, []
    if curves.not_assayed:
        facts += _fact("Not assayed", f"{numbers.counted(curves.not_assayed, 'patient')}, left out of both groups.")
    if manifest.endpoints[curves.endpoint].weak:
        facts += _fact("Endpoint", f"TCGA-CDR advises caution with {curves.endpoint} in this cancer.")
    return facts + _fact("Time zero", f"{(manifest.time_origin or 'not stated in the files').capitalize()}.")


def facts_list(*facts: tuple[Content, Content], then: list[Content]) -> Content:
    return html.Dl([part for name, words in facts for part in _fact(name, words)] + then, className="facts")
