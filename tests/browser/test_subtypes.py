from playwright.sync_api import expect

from core.recipes.subtypes import SubtypeClassifier
from precompute.ingest.importer import import_folder
from tests.browser.driving import choose, export, figure_in, serving, visit
from tests.subtypes.cohorts import write_subtyped


def test_subtypes_are_explored_and_carried_to_another_cohort(page, store, tmp_path):
    write_subtyped(tmp_path / "HOME")
    write_subtyped(tmp_path / "ARRAY", seed=1, genes=slice(None, None, 2), platform=True)
    for name in ("HOME", "ARRAY"):
        import_folder(store, tmp_path / name)
    for target in ("", "ARRAY"):  # the worker would first see to the page's other panels
        SubtypeClassifier(store.cohort("HOME"), "expression", target=target).get()
    with serving(store.home) as address:
        visit(page, f"{address}/cancer/HOME")
        expect(page.locator("#subtypes .answer")).to_have_text("Subtypes by expression differ in overall survival.")
        page.locator("#subtype").get_by_role("link", name="Consensus").click()
        expect(figure_in(page, "subtype")).to_contain_text("share of runs")
        assert export(page, "subtype", "PDF").startswith(b"%PDF")
        page.locator("#subtype").get_by_role("link", name="In another cohort").click()
        choose(page, "subtype", "subtypes_in", "ARRAY")
        expect(figure_in(page, "subtype")).to_contain_text("HOME's expression subtypes in ARRAY")
        assert export(page, "subtype", "CSV").count(b"ARRAY-") == 120
        page.goto("about:blank")  # other panels may still be polling
