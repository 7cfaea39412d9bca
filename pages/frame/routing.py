"""From the address to a page, with a place for each of its panels.

Dash's own pages would rebuild the whole layout whenever a control changed the query string.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from dash import ClientsideFunction, Dash, Input, Output, State, html, no_update

from components.text import Content, notice
from core.atlas.store import Store
from core.errors import AnalysisError
from pages import home, methods
from pages.actionable import gene_page
from pages.actionable import page as actionable
from pages.cancer import page as cancer
from pages.data import page as data
from pages.frame.panel import Page, Panel
from pages.frame.site import prefixed
from pages.frame.view import View
from pages.gene import page as gene
from pages.gene_set import page as gene_set
from pages.gene_sets import page as gene_sets
from pages.models import page as models
from pages.motifs import page as motifs
from pages.networks import page as networks

PAGES = (
    home.PAGE,
    gene.PAGE,
    cancer.PAGE,
    gene_set.PAGE,
    gene_set.PASTED_PAGE,
    gene_sets.PAGE,
    actionable.PAGE,
    gene_page.PAGE,
    models.PAGE,
    networks.PAGE,
    motifs.PAGE,
    data.PAGE,
    methods.PAGE,
)
PANELS = {panel.name: panel for page in PAGES for panel in page.panels}
# For assets/panels.js, which asks for a page's panels without waiting for the page. A subject follows a last slash.
PANEL_PARAMS = {page.path + "/" * bool(page.kind): {own.name: own.params for own in page.panels} for page in PAGES}


def locate(path: str) -> tuple[Page, str]:
    """The page at a path, and its subject."""
    first, _, subject = path.strip("/").partition("/")
    for page in PAGES:
        if page.path == f"/{first}" and bool(subject) == bool(page.kind):
            return page, unquote(subject)
    raise AnalysisError("There is no page at this address. Try the search box.")


def panel_view(store: Store, panel: Panel, subject: str, params: Mapping[str, str]) -> View:
    return View(store, subject, {name: params[name] for name in panel.params if params.get(name)})


def export_name(panel: Panel, view: View) -> str:
    subject = view.subject.partition("=")[0]  # a pasted signature's genes follow its name
    parts = (subject, view.get("cohort"), view.get("layer"), view.endpoint, panel.part(view))
    return re.sub(r"[^\w.-]+", "_", "-".join(filter(None, parts)), flags=re.ASCII)[:150].lstrip(".-")


def _slot(panel: Panel) -> Content:
    return html.Section(
        [
            html.H2(panel.title) if panel.title else None,
            html.Div(id=f"{panel.name}-controls", className="controls"),
            html.Div(id=f"{panel.name}-progress"),
            html.Div(id=f"{panel.name}-body", className="panel-body"),
        ],
        id=panel.name.partition("-")[2],
        className="panel",
    )


def register(app: Dash, store: Store) -> None:
    @app.callback(
        Output("page", "children"), Output("shown-page", "data"), Input("path", "data"), State("address", "search")
    )
    def show_page(path: str | None, search: str | None) -> tuple[Content, Content]:
        if path is None:
            return no_update, no_update
        page = None
        try:
            page, subject = locate(path)
            title, header = page.header(View(store, subject, dict(parse_qsl((search or "").removeprefix("?")))))
        except AnalysisError as error:
            words = [html.H1("Not found"), notice(error, page.kind if page else "gene")]
            return prefixed(words), {"title": "Not found", "path": path, "found": False}
        content = html.Div([prefixed(header), *map(_slot, page.panels)], className=f"page{page.path.replace('/', '-')}")
        return content, {"title": title, "path": path, "found": True}

    def in_browser(name: str, *dependencies: Any, **options: Any) -> None:
        app.clientside_callback(ClientsideFunction("prognomap", name), *dependencies, **options)

    in_browser("followPath", Output("path", "data"), Input("address", "href"), State("path", "data"))
    in_browser("showPage", Input("shown-page", "data"), prevent_initial_call=True)
