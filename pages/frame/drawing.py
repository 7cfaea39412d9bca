"""From a panel's parameters to its content. assets/panels.js asks for it, and hands it to Dash to show."""

import json
import logging
from typing import Any
from urllib.parse import parse_qsl, urlencode

from dash import html
from flask import Flask, Response, abort, request
from plotly.io.json import to_json_plotly

from components.exhibit import csv_link
from components.static import packed
from components.text import Content, notice, progress
from core.atlas.files import is_full_disk
from core.atlas.store import Store
from core.errors import AnalysisError
from pages.frame.panel import Body, Panel
from pages.frame.routing import PANELS, export_name, locate, panel_view
from pages.frame.settling import body_within
from pages.frame.site import prefixed
from pages.frame.view import View

# The worker is asked after once a second. What this process computes is waited for: briefly at a click, so that
# the panel answers at once, and then by polls that follow each other closely. A page that opens waits for nothing.
POLL_MILLISECONDS, CLOSE_POLL_MILLISECONDS = 1000, 50
CLICK_WAIT_SECONDS, POLL_WAIT_SECONDS = 0.1, 0.8
logger = logging.getLogger("prognomap.pages")


def _body(panel: Panel, view: View, seconds: float) -> Body:
    try:
        return body_within(seconds, panel, view)
    except AnalysisError as error:
        return Body(lead=notice(error))
    except Exception as error:  # a full disk, or a fault of ours: words, never a blank panel
        if is_full_disk(error):
            return Body(lead=notice("The disk that holds the store is full. Make room, and reload the page."))
        logger.exception("The panel %s failed for %s %s", panel.name, view.subject, view.params)
        return Body(lead=notice("This panel could not be drawn. Reload the page; the terminal has the details."))


def _laid_out(panel: Panel, view: View, body: Body) -> Content:
    csv_href = f"/export/{panel.name}.csv?{urlencode({'subject': view.subject, **view.params})}"
    figure = body.figure(export_name(panel, view), csv_href)
    table_export = None
    if body.numbers is not None and not body.exhibit:
        table_export = html.Div([html.Span("Export"), csv_link(csv_href)], className="export")
    return [html.Div(body.lead, className="lead-words"), figure, html.Div(body.below), table_export]


def register(server: Flask, store: Store) -> None:
    @server.post("/panels/<name>")
    def show_panel(name: str) -> Response:
        panel, asked = PANELS.get(name) or abort(404), request.form
        view = panel_view(store, panel, locate(asked["path"])[1], dict(parse_qsl(asked.get("search", ""))))
        patience = POLL_WAIT_SECONDS if asked.get("polled") else CLICK_WAIT_SECONDS if asked.get("drawn") else 0
        body = _body(panel, view, patience)
        drawn = json.dumps([dict(view.params), len(body.waiting), body.state])
        parts: dict[str, Any] = {"progress": progress(list(body.waiting))}
        # A poll that finds nothing new moves only the progress bar, so that open menus stay open.
        if drawn != asked.get("drawn"):
            if not asked.get("typing"):
                parts["controls"] = prefixed(panel.controls_of(view) or None)
            parts["body"] = packed(prefixed(_laid_out(panel, view, body)))
        pause = CLOSE_POLL_MILLISECONDS if any(error.task for error in body.waiting) else POLL_MILLISECONDS
        answer = {"parts": parts, "drawn": drawn, "pause": pause if body.waiting else None}
        return Response(to_json_plotly(answer), mimetype="application/json")
