"""The cancer page's panels of survival models."""

import numpy as np
import pandas as pd
from dash import html

from components import controls, numbers, theme
from components.curves_view import cohort_facts, curves_exhibit, facts_list
from components.exhibit import Exhibit
from components.forest_figure import ForestAxis, ForestRow, forest_figure
from components.tables import Row
from components.text import Content, term
from core.atlas.layers import LAYERS, endpoint_title
from core.queries.fetching import queued
from core.queries.models import Models, cohort_models, risk_curves
from pages.panel import Body, Panel
from pages.view import View, unit_control

LEVEL = 0.05
METHODS = (
    "LASSO-Cox models were fitted on 80% of patients and tested on the other 20%, over {splits} splits (after Yuan et "
    "al., Nat Biotechnol 2014;32:644). Imputation, scaling, the univariate filter and five-fold tuning used the "
    "training part only. Combined models add molecular features to the clinical model's prediction. Harrell's C is "
    "the mean over splits; its interval and p are from the corrected resampled t-test (Nadeau and Bengio 2003), with "
    "Holm's correction over models."
)


def _title(features: str) -> str:
    return " + ".join(LAYERS[name].title if name in LAYERS else "Clinical" for name in features.split("+"))


def _models(view: View) -> Models:
    return cohort_models(view.store.cohort(view.subject), view.endpoint, queued)


def _verdict(summary: pd.DataFrame) -> list[Content]:
    def titles(rows: pd.DataFrame) -> str:
        return numbers.listed(
            [_title(name.removeprefix("clinical+")).lower().replace("mirna", "miRNA") for name in rows["features"]]
        )

    words: list[Content] = []
    if len(clinical := summary[summary["features"] == "clinical"]):
        row = clinical.iloc[0]
        guessing = "" if row["p_holm"] < LEVEL and row["c_index"] > 0.5 else ", not clearly better than guessing"
        words += [
            f"The clinical model ({numbers.listed(row['clinical'].split(','))}) has a ",
            term("C-index"),
            f" of {row['c_index']:.2f}{guessing}. ",
        ]
    alone = summary[summary["features"].isin(LAYERS)]
    if len(alone):
        better = alone[(alone["p_holm"] < LEVEL) & (alone["c_index"] > 0.5)]
        words.append(
            f"Better than guessing on their own: {titles(better)}. "
            if len(better)
            else "No molecular layer is clearly better than guessing. "
        )
    if summary["gain"].notna().any():
        adding = summary[(summary["gain_p_holm"] < LEVEL) & (summary["gain"] > 0)]
        words.append(
            f"Adding to the clinical model: {titles(adding)}."
            if len(adding)
            else "None clearly adds to the clinical model."
        )
    return words


def _forest_row(view: View, row: Row) -> ForestRow:
    interval = f"{numbers.number(row['c_index'])} ({numbers.number(row['ci_low'])}–{numbers.number(row['ci_high'])})"
    gain = "" if pd.isna(row["gain"]) else f"{row['gain']:+z.3f} (p = {numbers.probability(row['gain_p_holm'])})"
    return ForestRow(
        (_title(row["features"]), numbers.count(row["n"]), numbers.count(row["events"])),
        (interval, gain),
        row["c_index"],
        row["ci_low"],
        row["ci_high"],
        theme.INK if row["features"] == "clinical" else theme.NEUTRAL,
        strong=bool(row["p_holm"] < LEVEL and row["c_index"] > 0.5),
        note="no comparable pairs",
        href=view.link("risk", model=row["features"]),
    )


def performance(view: View) -> Body:
    cohort, models = view.store.cohort(view.subject), _models(view)
    summary = models.summary()
    rows = [_forest_row(view, row) for row in summary.to_dict("records")]
    ends = summary[["c_index", "ci_low", "ci_high"]].stack()
    low, high = min(np.floor(ends.min() * 10), 4) / 10, max(np.ceil(ends.max() * 10), 7) / 10
    axis = ForestAxis(
        "C-index on held-out patients",
        0.5,
        low,
        high,
        np.arange(low, high + 0.01, 0.1).round(1).tolist(),
        "",
        "predicts",
        log=False,
    )
    heading = [f"Predicting {endpoint_title(models.endpoint)} in {cohort.name}"]
    footnote = f"Filled: better than 0.5. All p are Holm-corrected. {summary['splits'].max()} splits."
    figure = forest_figure(
        rows, axis, heading, ("Model", "n", "Events"), ("C (95% CI)", "Gain over clinical"), footnote
    )
    paired = "Gains are over a clinical model refitted on the same patients."
    methods = f"{METHODS.format(splits=summary['splits'].max())} {paired}"
    return Body(
        lead=None if models.waiting else html.P(_verdict(summary), className="answer"),
        exhibit=Exhibit(figure, heading[0], methods, [cohort]),
        below=[html.P(reason, className="small-print") for reason in models.skipped],
        numbers=summary,
        waiting=models.waiting,
    )


def risk_controls(view: View) -> list[Content]:
    options = {name: _title(name) for name in _models(view).summary()["features"]}
    return [controls.select("Model", "model", options, view.get("model")), unit_control(view)]


def risk_groups(view: View) -> Body:
    cohort, models = view.store.cohort(view.subject), _models(view)
    summary = models.summary().set_index("features")
    if models.waiting and view.get("model") not in (None, *summary.index):
        return Body(waiting=models.waiting)
    features = view.choice("model", list(summary.index))
    found, row = risk_curves(cohort, models, features), summary.loc[features]
    own_test = f"Held-out C-index {row['c_index']:.2f}; Holm-corrected p = {numbers.probability(row['p_holm'])}"
    explanation = "Each patient's risk is the mean prediction of the models that never saw them, split at the median."
    caution = (
        "Groups from cross-validation have no valid log-rank p, and their interval is widened. Judge by the C-index."
    )
    return Body(
        exhibit=curves_exhibit(
            found,
            f"Risk groups ({_title(features)})",
            view.unit,
            measured=METHODS.format(splits=row["splits"]),
            own_test=own_test,
        ),
        aside=facts_list(("Groups", explanation), ("Evidence", caution), then=cohort_facts(found)),
        numbers=found.patients,
        waiting=models.waiting,
    )


PANELS = [
    Panel("cancer-models", "Survival models", ("endpoint",), performance),
    Panel("cancer-risk", "Risk groups", ("endpoint", "model", "unit"), risk_groups, risk_controls),
]
