"""Builds and serves the dashboard. `python app.py` is `prognomap serve`."""

import errno
import logging
import secrets
import socket
import threading
import webbrowser
from pathlib import Path

import waitress
from dash import Dash

from core.atlas.store import Store
from core.atlas.uploads import clear_uploads
from core.errors import AnalysisError
from core.queries.warm_up import load_shared_tables, warm_up
from core.recipes.recipe import drop_waiting_tasks
from pages import access, data_actions, exports, model_leaderboard, routing, shell, signature_form
from precompute.running import install_starter, say
from precompute.tasks import queue_missing, read_submission
from precompute.worker import background_worker

INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/bootstrap/bootstrap.min.css">{%css%}</head>
<body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


def create_app(store: Store, *, token: str | None = None) -> Dash:
    app = Dash(
        __name__,
        title="Prognomap",
        update_title="",
        assets_folder=str(Path(__file__).parent / "assets"),
        assets_path_ignore=["bootstrap"],  # linked first, so that our styles override it
        index_string=INDEX,
        suppress_callback_exceptions=True,
    )
    app.layout = shell.layout()
    shell.register(app, store)
    routing.register(app, store)
    exports.register(app.server, store)
    data_actions.register(app.server, store, model_leaderboard.actions(read_submission))
    model_leaderboard.register(app.server, store)
    signature_form.register(app.server)
    access.protect(app.server, token=token, public=store.public)
    return app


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
    warm_up(store)


def serve(store: Store, host: str, port: int, *, open_browser: bool) -> None:
    listener = _listen(host, port)
    install_starter(Store(store.home))
    token = None if access.is_loopback(host) or store.public else secrets.token_urlsafe(24)
    app = create_app(store, token=token)
    shown_host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown_host}:{port}/" + f"?token={token}" * bool(token)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's panels always arrive in a burst
    with background_worker(store):
        load_shared_tables(store)
        threading.Thread(target=_prepare, args=(store,), daemon=True).start()
        say(f"Prognomap is at {url}  (Ctrl-C stops it)")
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        waitress.serve(
            app.server, sockets=[listener], threads=8, max_request_body_size=access.MAX_REQUEST_BYTES, _quiet=True
        )
        drop_waiting_tasks()


if __name__ == "__main__":
    from cli import main

    main()
