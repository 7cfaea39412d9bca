"""A cohort's endpoints, its layers, and what its import reported."""

from collections.abc import Mapping, Sequence

import pandas as pd
from dash import html

from components.cohort_forest import WEAK_MARK
from components.tables import Column, count_column, table, text_column
from components.text import Content
from core.atlas.cohort import Cohort
from core.atlas.layers import LAYERS, endpoint_title
from core.queries.makeup import endpoint_summary


def endpoint_table(cohort: Cohort) -> Content:
    def years(heading: str, field: str) -> Column:
        return Column(heading, lambda row: "not reached" if pd.isna(row[field]) else f"{row[field]:.1f}", numeric=True)

    columns = [
        Column(
            "Endpoint", lambda row: f"{row['endpoint']}{WEAK_MARK * row['weak']}: {endpoint_title(row['endpoint'])}"
        ),
        count_column("Patients", "patients"),
        count_column("Events", "events"),
        years("Median (years)", "median_years"),
        years("Median follow-up (years)", "follow_up_years"),
    ]
    return table(endpoint_summary(cohort), columns)


def layer_table(cohort: Cohort) -> Content:
    layers = [{"layer": LAYERS[name].title, **vars(record)} for name, record in cohort.manifest.layers.items()]
    columns = [
        text_column("Data", "layer"),
        *(count_column(field.title(), field) for field in ("features", "patients", "normals")),
        text_column("Analysed as", "scale"),
    ]
    return table(pd.DataFrame(layers), columns) if layers else None


def report_list(lines: Sequence[str], names: Mapping[str, Sequence[str]]) -> Content:
    """A line that has `names` opens to list them."""

    def item(line: str) -> Content:
        return html.Details([html.Summary(line), ", ".join(names[line])]) if line in names else line

    return html.Ul([html.Li(item(line)) for line in lines], className="report")
