"""From a pasted list to a verdict and its figures, and the module analyses of a cancer."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import choose, export, figure_in, visit
from tests.simulate import PLANTED_SET, hallmarks


@pytest.fixture
def site(lab_site):
    return lab_site


def test_a_pasted_signature_gets_a_verdict_and_a_link_that_lasts(page, browser, site):
    visit(page, site)
    page.get_by_role("link", name="paste your own signature").click()
    box, status = page.get_by_label("Genes, or those that are up"), page.locator("#paste .form-status")
    for text, words in (("", "The list is empty"), ("MKI67", "Only one gene"), ("foo1 bar2", "None of these")):
        box.fill(text)
        page.get_by_role("button", name="Analyse").click()
        expect(status).to_contain_text(words)

    genes = "\n".join(["Gene", *hallmarks()[PLANTED_SET][:12], "xyzzy"]).lower()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Read a file").click()
    chooser.value.set_files({"name": "mine.txt", "mimeType": "text/plain", "buffer": genes.encode()})
    expect(box).to_have_value(genes)
    page.get_by_label("Genes that are down").fill("ERalpha, ESR1")
    page.get_by_label("Name (optional)").fill("Low <b>oxygen")
    page.get_by_role("button", name="Analyse").click()

    expect(page.locator("h1")).to_have_text("Low <b>oxygen")
    expect(page.locator("#recognised")).to_contain_text(
        re.compile("as 13 genes: 12 up and 1 down.*Not recognised: xyzzy")
    )
    expect(page.locator("#answer")).to_contain_text("A higher fixed signature goes with worse outcome in LAB")
    expect(page.locator("#answer")).to_contain_text("a gain (+0.")
    expect(page.locator("#verdict .mark.yes")).to_have_count(4)
    page.locator("#verdict li", has_text="random sets of its size").get_by_role("link", name="Figure").click()
    expect(page.locator("#evidence figure")).to_contain_text("against random sets")
    for tab, words in (("Heatmap", "patients by"), ("Enrichment", "genes lead"), ("Permutations", "shuffles")):
        page.locator("#evidence").get_by_role("link", name=tab, exact=True).click()
        expect(page.locator("#evidence figure")).to_contain_text(words)
        assert export(page, "evidence", "PDF").startswith(b"%PDF")
    assert export(page, "evidence", "CSV").startswith(b"of,chi2\nthe real outcome")
    expect(page.locator(".working")).to_have_count(0)

    colleague = browser.new_page()
    visit(colleague, page.url)
    expect(colleague.locator("#verdict ul")).to_have_text(page.locator("#verdict ul").text_content())
    colleague.get_by_role("link", name="Edit", exact=True).click()
    expect(colleague.get_by_label("Genes that are down")).to_have_value("ERalpha\nESR1")
    colleague.close()


def test_every_tab_draws_and_fits_a_tablet(page, site):
    page.set_viewport_size({"width": 768, "height": 1024})
    for path, panel in (("/cancer/LAB", "more"), ("/gene-sets", "overview"), ("/gene/TP53", "modules")):
        visit(page, site + path)
        for name in page.locator(f"#{panel} .tabs a").all_text_contents():
            (tab := page.locator(f"#{panel} .tabs").get_by_role("link", name=name, exact=True)).click()
            expect(tab).to_have_attribute("aria-current", "true")
            expect(page.locator(f"#{panel} .panel-body")).to_contain_text(re.compile(r"\w+ \w+ \w+"))
            expect(page.locator(f"#{panel}")).not_to_contain_text("could not be drawn")
            assert page.evaluate("document.documentElement.scrollWidth") <= 768


def test_a_cluster_expands_and_a_typed_subgroup_is_computed(page, site):
    visit(page, f"{site}/cancer/LAB")
    page.locator("#pcm summary").first.click()
    expect(page.locator("#pcm details a").first).to_be_visible()
    page.get_by_label("Any subgroup").fill("tp53 wt and sex male")
    page.keyboard.press("Enter")
    expect(page.locator("#more")).to_contain_text("Exploratory: q is corrected over the sets")
    page.locator("#more").get_by_role("link", name="All standard subgroups").click()
    page.locator("#more").get_by_role("link", name="TP53 wild type").click()
    expect(page.locator("#more")).to_contain_text("q is corrected over all the standard subgroups")
    page.locator("#more tbody a").first.click()
    expect(figure_in(page, "mps-curves")).to_contain_text("Only “TP53 wild type”")
    choose(page, "mps-curves", "subgroup", "default")
    expect(page.locator("#mps-curves figure")).not_to_contain_text("Exploratory")
