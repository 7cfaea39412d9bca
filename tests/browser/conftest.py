import pytest

from tests.browser.driving import chromium


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A laptop-sized visitor. Any console error, or request to another host, fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    page, problems = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1", "blob:", "data:")) or problems.append(r.url))
    yield page
    context.close()
    assert problems == []
