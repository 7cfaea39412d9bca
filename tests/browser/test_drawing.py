"""What assets/drawing.js, labels.js and marks.js draw in place of Plotly and Dash."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import choose, figure_in, visit
from tests.simulate import PLANTED_SET

# Every text of each figure with its box: as on screen, and as Plotly alone draws it for an export.
BOTH_DRAWINGS = """async () => {
    const texts = (plot) => {
        const origin = plot.querySelector(".main-svg").getBoundingClientRect();
        return [...plot.querySelectorAll(".main-svg text")].filter((text) => text.textContent).map((text) => {
            const { left, right, top, bottom } = text.getBoundingClientRect();
            const box = [left - origin.left, right - origin.left, top - origin.top, bottom - origin.top];
            return [text.textContent, getComputedStyle(text).fill, box];
        });
    };
    const pairs = [];
    for (const host of document.querySelectorAll(".graph")) {
        const { data, layout } = JSON.parse(host.dataset.figure);
        const plain = document.body.appendChild(document.createElement("div"));
        await Plotly.newPlot(plain, data, { ...layout, width: host.clientWidth });
        pairs.push([texts(host), texts(plain), host.querySelectorAll(".labels text").length]);
        plain.remove();
    }
    return pairs;
}"""
# Plotly rounds each label's box to whole pixels.
TOLERANCE_PIXELS = 2
AS_EXPORTED = """async host => {
    const { data, layout } = JSON.parse(host.dataset.figure);
    const plain = document.createElement("div");
    host.firstChild.hidden = true;
    await Plotly.newPlot(host.appendChild(plain), data, { ...layout, width: host.clientWidth }, { staticPlot: true });
}"""
RESIZED = "[...document.querySelectorAll('.graph')].every(host => host.firstChild.layout.width == host.clientWidth)"
# Of 255. An edge is smoothed a little differently when it is one of many in a path.
TOLERANCE_SHADES = 100


def settle(page, address):
    visit(page, address)
    expect(page.locator(".working")).to_have_count(0)
    page.wait_for_function("[...document.querySelectorAll('.graph')].every(host => host.querySelector('.labels'))")


def pixels(host):
    return np.asarray(Image.open(io.BytesIO(host.screenshot())).convert("RGB"), int)


@pytest.mark.parametrize("path", [f"/gene-set/{PLANTED_SET}", "/actionable", "/actionable/TP53", "/cancer/LAB"])
def test_labels_on_screen_stand_where_an_export_has_them(page, lab_site, path):
    settle(page, lab_site + path)
    drawings = page.evaluate(BOTH_DRAWINGS)
    assert sum(n_written for *_, n_written in drawings) > 50
    for shown, exported, _ in drawings:
        assert sorted(label[:2] for label in shown) == sorted(label[:2] for label in exported)
        for text, _, box in shown:
            assert any(text == own and box == pytest.approx(at, abs=TOLERANCE_PIXELS) for own, _, at in exported), text


@pytest.mark.parametrize("path", [f"/gene-set/{PLANTED_SET}", "/actionable/TP53", "/cancer/LAB"])
def test_marks_on_screen_are_those_of_an_export_after_a_resize(page, lab_site, path):
    settle(page, lab_site + path)
    page.set_viewport_size({"width": 900, "height": 1000})
    page.wait_for_function(RESIZED)
    page.add_style_tag(content=".infolayer, .textpoint, .top { visibility: hidden }")
    joined = page.locator(".graph:has([class*=tracejoined])").all()
    assert len(joined) >= 2
    for host in joined:
        shown = pixels(host)
        host.evaluate(AS_EXPORTED)
        assert np.abs(shown - pixels(host)).max() < TOLERANCE_SHADES, host.evaluate("h => h.closest('.panel').id")


def test_an_opened_table_stays_open_when_its_numbers_change(page, lab_site):
    visit(page, f"{lab_site}/gene/MKI67")
    figure_in(page, "forest")
    page.locator("#forest").get_by_text("As a table").click()
    before = page.locator("#forest table").inner_text()
    choose(page, "forest", "adjust", "age,stage")
    expect(page.locator("#forest table")).to_contain_text("Unadjusted HR")
    expect(page.locator("#forest table")).to_be_visible()
    assert page.locator("#forest table").inner_text() != before
