"""The cancer page: who is in a cohort, and what predicts their survival."""

import pandas as pd
from dash import html

from components import controls
from components.cohort_forest import WEAK_MARK, WEAK_NOTE
from components.curves_view import cohort_facts, curves_exhibit, effect_facts, facts_list, groups_fact
from components.tables import Column, count_column, table, text_column
from components.text import Content, joined, notice, term
from core.atlas.cohort import STARTER_HINT
from core.atlas.layers import LAYERS, endpoint_title
from core.methods.covariates import is_categorical
from core.methods.feature_scan import MAX_Q
from core.queries.curves import covariate_curves, covariate_title, overall_curve
from core.queries.fetching import queued
from core.queries.genes import prognostic_counts
from core.queries.makeup import covariate_summary, endpoint_summary
from pages import cancer_features, cancer_models, cancer_mutations
from pages.panel import Body, Page, Panel
from pages.view import CURVE_PARAMS, View, adjust_control, endpoint_control, selection_controls

SECTIONS = {
    "makeup": "Patients",
    "survival": "Survival",
    "volcano": "Genes",
    "pcm": "Gene sets",
    "oncoprint": "Mutations",
    "models": "Models",
}
EVERYONE = "everyone"


def header(view: View) -> tuple[str, Content]:
    manifest = view.store.cohort(view.subject).manifest
    return manifest.name, html.Div(
        [
            html.H1([manifest.name, html.Small(manifest.title if manifest.title != manifest.name else "")]),
            html.P(manifest.citation, className="subtitle"),
            notice(STARTER_HINT) if manifest.origin == "starter" else None,
            html.Nav([html.A(text, href=f"#{anchor}") for anchor, text in SECTIONS.items()], className="tabs"),
        ]
    )


def answer(view: View) -> Body:
    cohort = view.store.cohort(view.subject)
    endpoint = cohort.endpoint(view.endpoint)
    record, (counts, waiting) = (
        cohort.manifest.endpoints[endpoint],
        prognostic_counts(cohort, endpoint, view.adjust, queued),
    )
    words: list[Content] = [
        f"{record.patients:,} patients were followed for {endpoint_title(endpoint)}, with {record.events:,} ",
        term("events"),
        ". ",
    ]
    found = [
        html.A(f"{n:,} of {tested:,} by {LAYERS[layer].noun}", href=view.link("volcano", layer=layer))
        for layer, (n, tested) in counts.items()
        if n
    ]
    if found:
        words += [
            "Features linked with it (",
            term("q"),
            f" ≤ {MAX_Q}{', adjusted' * bool(view.adjust)}): ",
            *joined(found),
            ".",
        ]
    elif counts and not waiting:
        tested = sum(tested for _, tested in counts.values())
        words += [
            f"None of {tested:,} molecular features is linked with it after correction."
            if tested
            else "That is too few to test any feature."
        ]
    return Body(lead=html.P(words, className="answer"), waiting=waiting)


def makeup(view: View) -> Body:
    cohort = view.store.cohort(view.subject)
    manifest, endpoints = cohort.manifest, endpoint_summary(cohort)

    def years(field: str) -> Column:
        heading = "Median (years)" if field == "median_years" else "Follow-up (years)"
        return Column(heading, lambda row: "not reached" if pd.isna(row[field]) else f"{row[field]:.1f}", numeric=True)

    endpoint_columns = [
        Column(
            "Endpoint", lambda row: f"{row['endpoint']}{WEAK_MARK * row['weak']}: {endpoint_title(row['endpoint'])}"
        ),
        count_column("Patients", "patients"),
        count_column("Events", "events"),
        years("median_years"),
        years("follow_up_years"),
    ]
    layers = pd.DataFrame([{"layer": LAYERS[name].title, **vars(record)} for name, record in manifest.layers.items()])
    layer_columns = [
        text_column("Data", "layer"),
        *(count_column(field.title(), field) for field in ("features", "patients", "normals")),
        text_column("Analysed as", "scale"),
    ]
    covariate_columns = [
        Column("Covariate", lambda row: covariate_title(row["covariate"])),
        text_column("Patients", "summary"),
        count_column("Unknown", "unknown"),
    ]
    report = [*manifest.understood, *(f"Dropped from {line}" for line in manifest.dropped)]
    origin = (
        f"Time zero is {manifest.time_origin}. " if manifest.time_origin else "The files do not say when time zero is. "
    )
    return Body(
        below=[
            table(endpoints, endpoint_columns),
            html.P(origin + WEAK_NOTE * bool(endpoints["weak"].any()), className="small-print"),
            table(covariate_summary(cohort), covariate_columns) if len(cohort.covariates.columns) else None,
            table(layers, layer_columns) if len(layers) else None,
            html.Details(
                [html.Summary("What the import understood and dropped"), html.Ul([html.Li(line) for line in report])]
            ),
        ]
    )


def _covariate(view: View) -> str:
    return view.get("by") or ("stage" if "stage" in view.store.cohort(view.subject).covariates else EVERYONE)


def survival_controls(view: View) -> list[Content]:
    cohort, name = view.store.cohort(view.subject), _covariate(view)
    options = {EVERYONE: "Nothing", **{column: covariate_title(column) for column in cohort.covariates}}
    numeric = name in cohort.covariates and not is_categorical(cohort.covariates[name])
    return [
        controls.select("Split by", "by", options, name, resets=["cutoff", "at"]),
        *selection_controls(view, cohort, with_cutoff=numeric),
    ]


def survival(view: View) -> Body:
    cohort, name, options = view.store.cohort(view.subject), _covariate(view), view.curve_options
    found = overall_curve(cohort, options) if name == EVERYONE else covariate_curves(cohort, name, options)
    subject = "Survival" if name == EVERYONE else f"Survival by {covariate_title(name).lower()}"
    return Body(
        exhibit=curves_exhibit(found, subject, view.unit, exploratory=options.exploratory),
        aside=facts_list(groups_fact(found), then=effect_facts(found, view.unit) + cohort_facts(found)),
        numbers=found.patients,
    )


def cohort_controls(view: View) -> list[Content]:
    cohort = view.store.cohort(view.subject)
    return [endpoint_control(view, [cohort]), adjust_control(view, cohort)]


PAGE = Page(
    "/cancer",
    header,
    [
        Panel("cancer-answer", "", ("endpoint", "adjust"), answer, cohort_controls),
        Panel("cancer-makeup", "Who is in it", (), makeup),
        Panel("cancer-survival", "Survival by any covariate", ("by", *CURVE_PARAMS), survival, survival_controls),
        *cancer_features.PANELS,
        *cancer_mutations.PANELS,
        *cancer_models.PANELS,
    ],
    kind="cancer",
)
