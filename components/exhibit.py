"""A figure with its one export control."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dash import html
from plotly.io.json import to_json_plotly

from components.text import Content
from components.theme import Figure
from core.atlas.cohort import Cohort
from core.stats.arrays import RELEASE


@dataclass(frozen=True)
class Exhibit:
    """`methods` is a paragraph to paste into a paper; the `cohorts` add their sources to it."""

    figure: Figure
    description: str
    methods: str
    cohorts: Sequence[Cohort]
    network: bool = False  # its numbers are edges, which also export as GraphML

    @property
    def methods_with_sources(self) -> str:
        sources: dict[str, list[str]] = {}
        for cohort in self.cohorts:
            partial = " (a partial sample, shipped with Prognomap)" * (cohort.manifest.origin == "starter")
            citation = cohort.manifest.citation.rstrip(".") or f"imported from {', '.join(cohort.manifest.sources)}"
            sources.setdefault(citation + partial, []).append(cohort.name)
        data = " ".join(f"{', '.join(names)}: {citation}." for citation, names in sources.items())
        return f"{self.methods} Computed with Prognomap {RELEASE}." + f" Data: {data}" * bool(data)


def _button(text: str, action: str, title: str) -> Content:
    attributes: dict[str, Any] = {"data-export": action}
    return html.Button(text, type="button", title=title, **attributes)


def csv_link(href: str, text: str = "CSV") -> Content:
    return html.A(text, href=href, download="", title="The numbers, at full precision", className="download")


def report_button() -> Content:
    button = _button("Save a report", "report", "This whole page as one file that opens offline")
    return html.Div([html.Span(className="export-status", role="status"), button], className="export save-report")


def exhibit_view(exhibit: Exhibit, filename: str, csv_href: str) -> Content:
    # assets/drawing.js draws into it. No other component has this tag, so React never takes the element for another.
    drawn: dict[str, Any] = {"data-figure": to_json_plotly(exhibit.figure)}
    graph = html.Picture(className="graph", style={"height": f"{exhibit.figure['layout']['height']}px"}, **drawn)
    export = html.Div(
        [
            html.Span("Export"),
            _button("SVG", "svg", "Vector figure with editable text"),
            _button("PDF", "pdf", "Vector figure"),
            _button("PNG", "png", "Picture at 300 dpi"),
            csv_link(csv_href),
            csv_link(csv_href.replace(".csv?", ".graphml?", 1), "GraphML") if exhibit.network else None,
            _button("Methods", "methods", "A methods paragraph with the data's source"),
            html.Span(className="export-status", role="status"),
        ],
        className="export",
        role="group",
    )
    described: dict[str, Any] = {"aria-label": exhibit.description}
    named: dict[str, Any] = {"data-filename": filename}
    methods = html.P(exhibit.methods_with_sources, className="methods-paragraph", hidden=True)
    return html.Figure([html.Div(graph, className="scrolls", role="img", **described), export, methods], **named)
