from playwright.sync_api import expect

from tests.browser.conftest import browser, page  # noqa: F401
from tests.browser.driving import choose, export, figure_in, serving, visit


def test_subtypes_are_explored_and_carried_to_another_cohort(page, subtyped):  # noqa: F811
    with serving(subtyped[0].home) as address:
        visit(page, f"{address}/cancer/HOME")
        expect(page.locator("#subtypes .answer")).to_have_text("Subtypes by expression differ in overall survival.")
        page.locator("#subtype").get_by_role("link", name="Consensus").click()
        expect(figure_in(page, "subtype")).to_contain_text("share of runs")
        assert export(page, "subtype", "PDF").startswith(b"%PDF")
        page.locator("#subtype").get_by_role("link", name="In another cohort").click()
        choose(page, "subtype", "subtypes_in", "ARRAY")
        expect(figure_in(page, "subtype")).to_contain_text("HOME's expression subtypes in ARRAY")
        assert export(page, "subtype", "CSV").count(b"ARRAY-") == 120
