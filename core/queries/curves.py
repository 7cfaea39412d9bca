"""Survival curves for one feature or covariate in one cohort, with the user's choices applied."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Patients
from core.atlas.layers import LAYERS
from core.atlas.subgroups import find_subgroup
from core.errors import AnalysisError
from core.methods import grouping
from core.methods.comparison import (
    DAYS_PER_YEAR,
    Comparison,
    Effect,
    compare,
    effect_of,
    median_split_difference,
    require_events,
)
from core.methods.covariates import is_categorical
from core.methods.grouping import Cutoff, Grouping
from core.stats.arrays import Floats
from core.stats.resampling import cross_validated_limit


@dataclass(frozen=True)
class CurveOptions:
    """`subgroup` is for `find_subgroup`; `years` censors everyone at that time."""

    endpoint: str | None = None
    adjust: tuple[str, ...] = ()
    cutoff: Cutoff = "median"
    at: float | None = None
    subgroup: str | None = None
    years: float | None = None

    @property
    def exploratory(self) -> bool:
        return self.cutoff != "median" or bool(self.subgroup or self.years)


@dataclass(frozen=True)
class Curves:
    """`continuous` is the main test, where the value has one. `patients` lists who is behind the curves."""

    cohort: Cohort
    endpoint: str
    comparison: Comparison
    continuous: Effect | None
    patients: pd.DataFrame
    requested_adjustment: tuple[str, ...]
    selection: str = ""
    held_out: bool = False
    not_assayed: int = 0
    split_on_value: bool = False


def selected_patients(cohort: Cohort, layer: str | None, options: CurveOptions) -> tuple[Patients, str]:
    patients, remarks = cohort.patients(cohort.endpoint(options.endpoint), layer), []
    if options.subgroup:
        subgroup = find_subgroup(cohort, options.subgroup)
        patients = patients[subgroup.members[cohort.covariates.index.get_indexer(patients.ids)]]
        remarks.append(f"only “{subgroup.label}”")
    if options.years:
        patients = replace(patients, outcome=patients.outcome.censored_at(options.years * DAYS_PER_YEAR))
        remarks.append(f"follow-up limited to {options.years:g} year{'s' * (options.years != 1)}")
    return patients, ", ".join(remarks)


def grouped_curves(
    cohort: Cohort, patients: Patients, values: Floats | pd.Series, groups: Grouping, options: CurveOptions
) -> Curves:
    comparison = compare(groups, patients.outcome, patients.covariates, options.adjust)
    listed = pd.DataFrame(
        {
            "patient": patients.ids,
            "value": np.asarray(values),
            "group": np.array([*groups.labels, "not shown"])[groups.codes],
            "days": patients.outcome.time,
            "event": patients.outcome.event.astype(int),
        }
    )
    for name in filter(patients.covariates.__contains__, options.adjust):
        listed[f"covariate_{name}"] = patients.covariates[name].to_numpy()
    return Curves(cohort, cohort.endpoint(options.endpoint), comparison, None, listed, options.adjust)


def held_out_curves(cohort: Cohort, patients: Patients, scores: Floats, noun: str, options: CurveOptions) -> Curves:
    """The median split of scores that cross-validation gave, with the wider interval that they need."""
    groups = replace(
        grouping.by_value(scores, patients.outcome),
        labels=(f"Low {noun}", f"High {noun}"),
        description=f"split at the median of {noun}s from models fitted without them",
    )
    curves = grouped_curves(cohort, patients, scores, groups, options)
    effect = curves.comparison.effect
    assert effect is not None
    low, high = (cross_validated_limit(effect.hr, limit) for limit in (effect.ci_low, effect.ci_high))
    return replace(
        curves, comparison=replace(curves.comparison, effect=replace(effect, ci_low=low, ci_high=high)), held_out=True
    )


def continuous_curves(
    cohort: Cohort,
    patients: Patients,
    values: Floats,
    options: CurveOptions,
    *,
    zero_is_absent: bool = False,
    tested: Floats | None = None,
) -> Curves:
    """`tested` stands in for the values in the continuous model, where that needs another scale."""
    effect = effect_of(
        values if tested is None else tested, patients.outcome, patients.covariates, options.adjust, grouped=False
    )
    patients, values = patients[~np.isnan(values)], values[~np.isnan(values)]
    require_events(patients.outcome)
    if values.min() == values.max():
        raise AnalysisError("Every patient here has the same value, so there is nothing to compare.")
    groups = grouping.by_value(values, patients.outcome, options.cutoff, options.at)
    if zero_is_absent and len(groups.labels) == 2 and np.array_equal(groups.codes, values != 0):
        groups = replace(groups, labels=("Not detected", "Detected"))
    curves = grouped_curves(cohort, patients, values, groups, options)
    comparison = replace(curves.comparison, mean_difference=median_split_difference(values, patients.outcome))
    return replace(curves, comparison=comparison, continuous=effect, split_on_value=True)


def feature_values(cohort: Cohort, layer_name: str, feature: str) -> Floats:
    """One value for each of the layer's tumours; an error that says why if there are none to analyse."""
    layer = cohort.layer(layer_name)
    if (row := layer.row_of(feature)) is None:
        if layer.kind.grouped and (n_assayed := cohort.mutated([feature]).count().sum()):
            raise AnalysisError(
                f"None of the {n_assayed:,} sequenced patients of {cohort.name} has a {feature} mutation."
            )
        raise cohort.lacks(f"{feature} {layer.kind.noun} is not {'assayed' if layer.kind.grouped else 'measured'}")
    if not layer.features["expressed"].iloc[row]:
        raise AnalysisError(f"{feature} is not expressed in {cohort.name}: it is detected in under a tenth of tumours.")
    return layer.values[row].astype(float)


def with_unassayed(curves: Curves, options: CurveOptions) -> Curves:
    """Count the selected patients who are in no group, and list them in the export."""
    everyone = selected_patients(curves.cohort, None, options)[0]
    left_out = everyone[~everyone.ids.isin(curves.patients["patient"])]
    if not len(left_out.ids):
        return curves
    rows = {"patient": left_out.ids, "days": left_out.outcome.time, "event": left_out.outcome.event.astype(int)}
    listed = pd.concat([curves.patients, pd.DataFrame(rows).assign(group="not assayed")], ignore_index=True)
    return replace(curves, patients=listed, not_assayed=len(left_out.ids))


def feature_curves(cohort: Cohort, layer: str, feature: str, options: CurveOptions) -> Curves:
    values = feature_values(cohort, layer, feature)
    patients, selection = selected_patients(cohort, layer, options)
    values = values[patients.columns]
    if LAYERS[layer].grouped:
        patients, values = patients[~np.isnan(values)], values[~np.isnan(values)]
        groups = Grouping(("Wild type", "Mutated"), values.astype(np.int64), "grouped by non-silent mutation")
        curves = grouped_curves(cohort, patients, values, groups, options)
        return replace(with_unassayed(curves, options), selection=selection)
    curves = continuous_curves(cohort, patients, values, options, zero_is_absent=layer in ("expression", "mirna"))
    return replace(curves, selection=selection)


def covariate_curves(cohort: Cohort, name: str, options: CurveOptions) -> Curves:
    if name not in cohort.covariates:
        raise AnalysisError(f"{cohort.name} has no covariate “{name}”. Only facts known at time zero are offered.")
    patients, selection = selected_patients(cohort, None, options)
    patients = patients[patients.covariates[name].notna().to_numpy()]
    column, options = patients.covariates[name], replace(options, adjust=tuple(n for n in options.adjust if n != name))
    if is_categorical(column):
        return replace(
            grouped_curves(cohort, patients, column, grouping.by_level(column), options), selection=selection
        )
    return replace(continuous_curves(cohort, patients, column.to_numpy(dtype=float), options), selection=selection)


def overall_curve(cohort: Cohort, options: CurveOptions) -> Curves:
    patients, selection = selected_patients(cohort, None, options)
    everyone = Grouping(("All patients",), np.zeros(len(patients.ids), np.int64), "not grouped", ordered=False)
    return replace(
        grouped_curves(cohort, patients, np.full(len(patients.ids), np.nan), everyone, options), selection=selection
    )
