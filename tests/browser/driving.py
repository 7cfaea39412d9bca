"""Start the real command, and drive Chromium as a user would."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_MS = 240_000
DRAWN = """() => document.querySelector('h1')
    && !document.querySelector('.panel-body:empty, [aria-busy], [data-dash-is-loading]')
    && [...document.querySelectorAll('figure')].every(figure => figure.querySelector('.main-svg'))"""

expect.set_options(timeout=PATIENCE_MS / 4)


def command(home, *arguments):
    return {
        "args": [sys.executable, str(ROOT / "cli.py"), *map(str, arguments)],
        "env": {**os.environ, "PROGNOMAP_HOME": str(home)},
    }


@contextmanager
def serving(home, *options, env=None):
    """Yield the address, once the server has printed it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    invocation = command(home, "serve", "--no-browser", "--port", port, *options)
    invocation["env"].update(env or {})
    with tempfile.TemporaryDirectory() as folder, (log := Path(folder) / "log").open("wb") as stream:
        server = subprocess.Popen(**invocation, stderr=stream)
        try:
            deadline = time.monotonic() + PATIENCE_MS / 1000
            while b"Prognomap is at" not in log.read_bytes():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            server.wait()
        assert "Traceback" not in log.read_text(), log.read_text()


def system_chromium():
    names = (os.environ.get("PROGNOMAP_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    """The one on PATH or in PROGNOMAP_CHROMIUM; otherwise Playwright's own."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=system_chromium(), args=QUIET_FLAGS)
        yield browser
        browser.close()


def visit(page, address):
    page.goto(address)
    page.wait_for_function(DRAWN)


def search_for(page, text):
    page.get_by_label("Search", exact=True).press_sequentially(text)
    page.keyboard.press("Enter")


def figure_in(page, panel):
    """Wait for the panel's figure, however long the worker takes."""
    figure = page.locator(f"#{panel} .js-plotly-plot")
    figure.locator(".main-svg").first.wait_for(timeout=PATIENCE_MS)
    return figure


def click_plot(figure, mark, *, x=None):
    """Click level with a mark, and on it unless `x` gives the pixels from the plot's left edge."""
    plot = figure.locator(".nsewdrag")
    plot.scroll_into_view_if_needed()
    frame, box = plot.bounding_box(), mark.bounding_box()
    centre = {axis: box[axis] + box[size] / 2 - frame[axis] for axis, size in (("x", "width"), ("y", "height"))}
    position = {"x": x or centre["x"], "y": centre["y"]}
    plot.hover(position=position)
    plot.click(position=position, delay=100)


def click_path(path, share):
    """Click at a share of the way along an SVG path."""
    path.scroll_into_view_if_needed()
    x, y = path.evaluate(
        """(path, share) => {
            const { x, y } = path.getPointAtLength(share * path.getTotalLength()).matrixTransform(path.getScreenCTM());
            return [x, y];
        }""",
        share,
    )
    path.page.mouse.move(x, y)
    path.page.mouse.click(x, y, delay=100)


def choose(page, panel, control, value):
    page.locator(f"#{panel} select[name={control}]").select_option(value)


def export(page, panel, kind):
    with page.expect_download() as download:
        page.locator(f"#{panel} .export").get_by_text(kind, exact=True).click()
    return Path(download.value.path()).read_bytes()


if __name__ == "__main__" and not system_chromium():
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
