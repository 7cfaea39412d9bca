"""Controls, the address and bad input, on simulated cohorts with known effects."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.driving import choose, click_path, click_plot, export, figure_in, search_for, visit


@pytest.fixture
def site(lab_site):
    return lab_site


def test_the_address_holds_the_whole_view(page, browser, site):
    visit(page, f"{site}/gene/MKI67?cohort=LAB")
    expect(page.locator("#answer")).to_contain_text("Higher MKI67 expression goes with worse outcome")
    steps = (
        ("endpoint", "PFI", "Progression-free interval"),
        ("cutoff", "tertiles", "Middle"),
        ("adjust", "age,stage", "adjusted for age and stage"),
        ("subgroup", "sex:Female", "Sex: Female"),
        ("years", "3", "limited to 3 years"),
    )
    for control, value, words in steps:
        choose(page, "curves", control, value)
        expect(page.locator("#curves figure")).to_contain_text(words)
    expect(page.locator("#curves .answer")).not_to_contain_text("q =")
    expect(figure_in(page, "curves")).to_contain_text("Exploratory")

    colleague = browser.new_page(viewport=page.viewport_size)
    visit(colleague, page.url)
    assert figure_in(colleague, "curves").text_content() == figure_in(page, "curves").text_content()
    choose(colleague, "curves", "cohort", "THIRD")
    expect(colleague.locator("#curves figure")).to_contain_text("in THIRD")
    colleague.close()

    page.go_back()
    expect(page.locator("#curves select[name=years]")).to_have_value("default")
    expect(figure_in(page, "curves")).not_to_contain_text("limited to")
    expect(figure_in(page, "curves")).to_contain_text("in LAB")


def test_chosen_and_best_cutoffs(page, site):
    visit(page, f"{site}/gene/MKI67?cohort=LAB&cutoff=best")
    expect(figure_in(page, "curves")).to_contain_text("corrected for the search")
    expect(figure_in(page, "curves")).not_to_contain_text("log-rank p")
    choose(page, "curves", "cutoff", "value")
    for value, words in (("8.5", "a chosen value (8.5)"), ("99", "Too few patients in the group “High” (0)")):
        page.get_by_label("High is above").fill(value)
        page.keyboard.press("Enter")
        expect(page.locator("#curves")).to_contain_text(words)


def test_the_keyboard_keeps_its_place(page, site):
    visit(page, f"{site}/gene/ESR1?cohort=LAB")
    expect(page.locator("#curves .working")).to_have_count(0)
    page.locator("#curves select[name=cutoff]").focus()
    for words in ("tertiles", "quartiles"):
        page.keyboard.press("ArrowDown")
        expect(page.locator("#curves figure")).to_contain_text(words)
        expect(page.locator("#curves select[name=cutoff]")).to_be_focused()


def test_a_click_anywhere_on_a_forest_row_opens_its_curves(page, site):
    visit(page, f"{site}/gene/MKI67?cohort=LAB")
    expect(page.locator("#forest .working")).to_have_count(0)
    forest = figure_in(page, "forest")
    click_plot(forest, forest.locator(".labels text", has_text="THIRD"), x=20)
    expect(page.locator("#curves figure")).to_contain_text("in THIRD")
    expect(page.locator("#curves")).to_be_in_viewport()
    choose(page, "curves", "cohort", "PANEL")
    expect(page.locator("#curves figure")).to_contain_text("in PANEL")


def test_a_click_counts_though_the_figure_redraws_under_it(page, site):
    visit(page, f"{site}/gene/MKI67?cohort=LAB")
    expect(page.locator("#forest .working")).to_have_count(0)
    forest = figure_in(page, "forest")
    forest.evaluate("graph => graph.addEventListener('mousedown', () => Plotly.redraw(graph))")
    click_plot(forest, forest.locator(".labels text", has_text="THIRD"), x=20)
    expect(page).to_have_url(re.compile("cohort=THIRD"))


def test_the_cancer_page_leads_to_a_gene(page, site):
    visit(page, site)
    search_for(page, "third")
    expect(figure_in(page, "survival")).to_contain_text("Survival by stage")
    choose(page, "survival", "by", "age")
    expect(page.locator("#survival figure")).to_contain_text("Survival by age")
    page.get_by_label("Find a feature").press_sequentially("her2", delay=150)
    expect(page.locator("#genes tbody tr")).to_have_count(1)
    expect(page.get_by_label("Find a feature")).to_have_value("her2")
    page.locator("#genes").get_by_role("link", name="ERBB2").click()
    expect(page.locator("#curves figure")).to_contain_text("ERBB2 expression in THIRD")
    page.go_back()
    expect(page.get_by_label("Find a feature")).to_have_value("her2")
    volcano = figure_in(page, "volcano")
    expect(page.locator(".working")).to_have_count(0)
    click_path(volcano.locator(".scatterlayer .trace .point").first, 0)
    expect(page).to_have_url(re.compile("/gene/.*cohort=THIRD"))


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/gene/MKI76", "Did you mean MKI67"),
        ("/gene/ERBB2?layer=mutations&cohort=LAB", "None of the 160 sequenced patients"),
        ("/gene/KRAS?layer=mutations&cohort=LAB", "Mutated vs Wild type: HR at most"),
        ("/gene/MKI67?cohort=LAB&endpoint=DFI", "Too few events (6)"),
        ("/gene/MKI67?cohort=LAB&years=soon&nonsense=1", "which is not a number"),
        ("/gene-set/MT?cohort=LAB", "Too few of this set's genes are measured (0; 5 are needed)"),
        ("/gene-set/HALLMARK_HYPOXA", "Did you mean HALLMARK_HYPOXIA"),
        ("/cancer/LAB?layer=protein", "Protein: not measured in LAB"),
        ("/cancer/%3Cb%3Enope", "There is no cohort called “<b>nope”"),
        ("/nowhere", "There is no page at this address"),
    ],
)
def test_bad_input_gets_words(page, site, path, words):
    visit(page, site + path)
    expect(page.locator("main")).to_contain_text(words)
    expect(page.locator("main")).not_to_contain_text(re.compile(r"\b(inf|nan|Infinity|NaN|could not be drawn)\b"))


def test_every_gene_figure_exports_and_fits_a_tablet(page, site):
    page.set_viewport_size({"width": 768, "height": 1024})
    visit(page, f"{site}/gene/TP53")
    expect(page.locator(".working")).to_have_count(0)
    for panel in ("forest", "curves", "normal", "mutations", "modules"):
        figure_in(page, panel)
        assert export(page, panel, "PDF").startswith(b"%PDF")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    assert (
        page.evaluate("[...document.querySelectorAll('.js-plotly-plot')].map(g => g._context.showSendToCloud)")
        == [False] * 5
    )
