"""What surrounds every page: the search box, the menu and the footer."""

from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import dash_bootstrap_components as dbc
from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update
from flask import Response, request, send_file

from components.text import Content, address
from core.atlas.store import Store
from core.queries.search import MAX_QUERY_LENGTH, only_match, search
from pages.frame.site import prefixed
from pages.home import hit_list

N_LIVE_HITS = 4
DAY_SECONDS = 24 * 3600
DISCLAIMER = "Prognomap is a research tool. It is not for decisions about a patient."


def layout() -> Content:
    box = dbc.Input(
        id="search",
        type="search",
        placeholder="Gene, variant, drug, set or cancer",
        autocomplete="off",
        maxlength=MAX_QUERY_LENGTH,
    )
    named: dict[str, Any] = {"aria-label": "Main"}
    header = html.Header(
        [
            html.A("Prognomap", href="/", className="brand"),
            html.Div(
                [html.Label("Search", htmlFor="search", className="visually-hidden"), box, html.Div(id="suggestions")],
                className="search",
                role="search",
            ),
            html.Nav(
                [
                    html.A("Cohorts", href="/#cohorts"),
                    html.A("Gene sets", href="/gene-sets"),
                    html.A("Actionable", href="/actionable"),
                    html.A("Models", href="/models"),
                    html.A("Networks", href="/networks"),
                    html.A("Motifs", href="/motifs"),
                    html.A("Data", href="/data"),
                    html.A("Methods", href="/methods"),
                ],
                **named,
            ),
        ],
        className="top",
    )
    footer = html.Footer(DISCLAIMER)
    stores = [dcc.Store(id=name) for name in ("path", "shown-page", "destination")]
    return html.Div(
        [dcc.Location(id="address", refresh=False), *stores, header, html.Main(id="page", tabIndex=-1), footer]
    )


def register(app: Dash, store: Store) -> None:
    @app.server.get("/plotly.js")
    def plotly_js() -> Response:
        """Fetched with the page, and started by assets/drawing.js."""
        return send_file(str(files("plotly") / "package_data" / "plotly.min.js"), max_age=365 * DAY_SECONDS)

    @app.server.after_request
    def let_assets_be_kept(response: Response) -> Response:
        """The query holds an asset's version. Without this, each load asks after a dozen of them."""
        if request.path.startswith("/assets/") and request.query_string and response.status_code in (200, 304):
            response.headers["Cache-Control"] = f"private, max-age={DAY_SECONDS}"
        return response

    @app.callback(Output("suggestions", "children"), Input("search", "value"), prevent_initial_call=True)
    def suggest(text: str | None) -> Content:
        return prefixed(hit_list(hits)) if (hits := search(store, text or "", N_LIVE_HITS)) else None

    @app.callback(
        Output("destination", "data"), Input("search", "n_submit"), State("search", "value"), prevent_initial_call=True
    )
    def submit(n_submit: int, text: str | None) -> Content:
        if not text or not text.strip():
            return no_update
        hit = only_match(search(store, text), text)
        return {
            "href": address(hit.kind, hit.name) if hit else f"/?{urlencode({'q': text.strip()})}",
            "count": n_submit,
        }

    app.clientside_callback(
        ClientsideFunction("prognomap", "followDestination"), Input("destination", "data"), prevent_initial_call=True
    )
