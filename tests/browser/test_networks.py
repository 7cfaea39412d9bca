import threading

import pytest
from lxml import etree
from playwright.sync_api import expect
from werkzeug.serving import make_server

from app import create_app
from tests.browser.driving import choose, click_path, export, figure_in, visit
from tests.coexpression.conftest import built_store
from tests.coexpression.simulate import PARTED


@pytest.fixture
def network_site(tmp_path_factory):
    """Served from this process and without a worker, which would start on every other stage."""
    server = make_server("127.0.0.1", 0, create_app(built_store(tmp_path_factory.getbasetemp())).server, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


def test_from_the_network_to_an_edges_pairs_and_a_sets_heatmap(page, network_site):
    visit(page, f"{network_site}/methods")
    page.get_by_role("link", name="Networks", exact=True).first.click()
    expect(page.locator("#answer")).to_contain_text("Between Tumour and Normal")
    graph = figure_in(page, "crosstalk")
    assert {*PARTED} <= {node.text for node in etree.fromstring(export(page, "crosstalk", "GraphML")).iter("{*}data")}
    assert b"NOTCH SIGNALING" in export(page, "crosstalk", "SVG")

    click_path(graph.locator("path.js-line").first, 0.5)
    expect(page.locator("#pairs")).to_contain_text("weakened gene pairs between")
    page.go_back()
    expect(page.locator("#pairs")).to_contain_text("Choose an edge")
    page.locator("#crosstalk").get_by_role("link", name="Gene pairs").first.press("Enter")
    expect(page.locator("#pairs tbody tr").first).to_contain_text("weakened")

    choose(page, "answer", "cohort", "TWO")
    expect(page.locator("#sets")).to_contain_text("Hub in Normal")
    page.locator("#sets").get_by_role("link", name=PARTED[0]).click()
    expect(figure_in(page, "coexpression")).to_contain_text("Above the diagonal: Tumour")
    page.locator("#coexpression").get_by_label("Or type a gene").fill("tp53")
    page.keyboard.press("Enter")
    expect(page.locator("#coexpression .answer")).to_contain_text("between TP53 mutated and TP53 wild type")
    page.goto("about:blank")  # other panels may still be on their way
