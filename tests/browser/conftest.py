import shutil

import pytest

from core.atlas.store import Store
from core.recipes.predictions import choose_splits
from precompute.running import precompute
from tests.browser.driving import chromium, serving

OURS = ("http://127.0.0.1", "blob:", "data:")


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    """A file's tests share one, as a new tab spends seconds on compiling Plotly."""
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(OURS) or problems.append(request.url))
        yield page, problems


@pytest.fixture
def page(tab):
    """A laptop-sized visitor. Any console error, or request to another host, fails the test."""
    page, problems = tab
    problems.clear()
    page.set_viewport_size({"width": 1280, "height": 800})
    yield page
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    assert problems == []


@pytest.fixture(scope="package")
def precomputed(lab_store, tmp_path_factory):
    """The simulated cohorts with their default results stored, so that no test waits behind the worker's backlog."""
    precompute(lab_store, [lab_store.cohort("LAB")], ["genes", "mps", "pcm", "cges", "modules"])
    served = Store(tmp_path_factory.mktemp("served"))
    for part in ("cohorts", "results"):
        shutil.copytree(lab_store.home / part, served.home / part)
    for cohort in served.cohorts():
        choose_splits(cohort, 10)
    precompute(served, served.cohorts())
    return served


@pytest.fixture(scope="package")
def lab_site(precomputed):
    with serving(precomputed.home) as address:
        yield address
