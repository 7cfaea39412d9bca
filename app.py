"""Builds and serves the dashboard. `python app.py` is `prognomap serve`."""

import errno
import json
import logging
import re
import socket
import threading
import webbrowser
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import waitress
from dash import Dash
from flask import Flask

from core.atlas.store import Store
from core.atlas.token import kept_token, new_token
from core.atlas.uploads import clear_uploads
from core.errors import AnalysisError
from core.recipes.held import drop_waiting_tasks
from core.stats.arrays import RELEASE
from pages.data import actions
from pages.frame import access, drawing, exports, routing, shell
from pages.frame.site import Site, prefixed
from pages.frame.warming import load_shared_tables, warm_pages
from pages.gene_sets import signature_form
from pages.models import leaderboard
from precompute.progress import say
from precompute.running import install_starter
from precompute.tasks import queue_missing, read_submission
from precompute.worker import background_worker

INDEX = """<!DOCTYPE html>
<html lang="en" data-prefix="{%prefix%}" data-panels="{%panels%}">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="{%prefix%}/assets/icon.svg?{%release%}">
<link rel="stylesheet" href="{%prefix%}/assets/bootstrap/bootstrap.min.css?{%release%}">{%css%}
<link id="plotly" rel="preload" as="script" href="{%prefix%}/plotly.js?{%plotly%}"></head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


class _Dash(Dash):
    def interpolate_index(self, *arguments: Any, **parts: Any) -> Any:
        """Dash's polyfill replaces a current browser's own string functions with slow ones, and we use no DataTable."""
        parts["scripts"] = re.sub(
            r'<script src="[^"]*/(deps/polyfill|dash_table/)[^"]*"></script>', "", parts["scripts"]
        )
        return super().interpolate_index(*arguments, **parts)  # type: ignore[no-untyped-call]


def _index(prefix: str) -> str:
    panels = escape(json.dumps(routing.PANEL_PARAMS))
    fields = {"prefix": prefix, "plotly": version("plotly"), "release": RELEASE, "panels": panels}
    return re.sub(r"{%(\w+)%}", lambda field: fields.get(field[1], field[0]), INDEX)


def create_app(store: Store, *, token: str | None = None, site: Site | None = None) -> Dash:
    prefix = site.prefix if site else ""
    app = _Dash(
        __name__,
        server=Flask(__name__, static_folder=None),  # type: ignore[arg-type]
        requests_pathname_prefix=f"{prefix}/",
        title="Prognomap",
        update_title="",
        assets_folder=str(Path(__file__).parent / "assets"),
        assets_path_ignore=["bootstrap"],  # linked first, so that our styles override it
        index_string=_index(prefix),
        suppress_callback_exceptions=True,
        hooks={"callback_resolved": "dash_clientside.prognomap.afterCallback"},
    )
    app.layout = prefixed(shell.layout(), prefix)
    shell.register(app, store)
    routing.register(app, store)
    drawing.register(app.server, store)
    exports.register(app.server, store)
    actions.register(app.server, store, leaderboard.actions(read_submission))
    leaderboard.register(app.server, store)
    signature_form.register(app.server)
    access.protect(app.server, token=token, public=store.public)
    if site:
        app.server.wsgi_app = site.mount(app.server.wsgi_app)
    return app


def announce(url: str, token: str | None, remark: str = "") -> str:
    url += f"?token={token}" * bool(token)
    say(f"Prognomap is at {url}{remark}")
    return url


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise AnalysisError(
                f"Port {port} is already in use, perhaps by another Prognomap. Stop that, "
                f"or use --port {port % 65535 + 1}."
            ) from error
        raise AnalysisError(f"Cannot serve at {host}, port {port}: {error.strerror}.") from error


def _prepare(store: Store) -> None:
    queue_missing(store.cohorts())
    clear_uploads(store)
    warm_pages(store)


def serve(store: Store, host: str, port: int, *, open_browser: bool, url: str | None = None) -> None:
    """`url` is where a reverse proxy offers it."""
    site = Site.at(url) if url else None
    listener = _listen(host, port)
    install_starter(Store(store.home))
    token = None
    if not store.public and (site or not access.is_loopback(host)):
        token = kept_token(store) if site else new_token()
    app = create_app(store, token=token, site=site)
    shown_host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's panels always arrive in a burst
    with background_worker(store):
        load_shared_tables(store)
        threading.Thread(target=_prepare, args=(store,), daemon=True).start()
        url = announce(site.url if site else f"http://{shown_host}:{port}/", token, "  (Ctrl-C stops it)")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        waitress.serve(
            app.server,
            sockets=[listener],
            threads=8,
            max_request_body_size=access.MAX_REQUEST_BYTES,
            clear_untrusted_proxy_headers=False,  # never trusted, but they give a proxy away
            _quiet=True,
        )
        drop_waiting_tasks()


if __name__ == "__main__":
    from cli import main

    main()
