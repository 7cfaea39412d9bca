"""A panel shows the answer to what its controls say now, or says that it has none."""

import re

from playwright.sync_api import expect

from pages.frame.routing import locate
from tests.browser.driving import visit
from tests.faults.stores import wait_until

FOREST = "**/panels/gene-forest"


def adjusted(page):
    return page.locator("#forest .download[href*='adjust=age']")


def follow(page, href):
    page.evaluate("href => dash_clientside.prognomap.followDestination({ href })", href)


def wait_for(page, condition):
    """Routes are handled only while Playwright has control."""
    wait_until(lambda: page.wait_for_timeout(1) or condition(), seconds=60)


def test_a_late_answer_never_replaces_a_newer_one(page, lab_site):
    visit(page, f"{lab_site}/gene/TP53")
    held = []
    page.route(FOREST, lambda route: held.append((route, route.fetch())), times=1)
    follow(page, "?adjust=age")
    wait_for(page, lambda: held)
    expect(page.locator("#forest [aria-busy]")).to_have_count(1)
    follow(page, "/gene/MKI67?adjust=")
    newer = page.locator("#forest .download[href*='subject=MKI67']")
    expect(newer).to_have_count(1)
    held[0][0].fulfill(response=held[0][1])
    page.wait_for_timeout(500)
    assert newer.count() == 1 and not adjusted(page).count()


def test_panels_that_outrun_their_page_wait_for_its_heading(page, lab_site):
    visit(page, f"{lab_site}/gene/TP53")
    held = []
    page.route("**/_dash-update-component*", lambda route: held.append(route))
    with page.expect_response("**/panels/gene-sets") as last:
        follow(page, "/gene/MKI67")
    last.value.finished()
    page.wait_for_timeout(300)
    assert page.locator("h1").inner_text() == "TP53" and not page.locator("[href*='subject=MKI67']").count()
    for route in held:
        route.continue_()
    expect(page.locator("h1")).to_have_text("MKI67")
    expect(page.locator("#forest .download[href*='subject=MKI67']")).to_have_count(1)


def test_slow_panels_hold_up_no_other(page, lab_site):
    page.route(re.compile("/panels/gene-(answer|forest)"), lambda route: None)
    page.goto(f"{lab_site}/gene/TP53")
    expect(page.locator("#curves figure")).to_have_count(1)
    assert not page.locator("#forest figure").count()


def test_a_poll_lets_the_undrawn_panels_go_first(page, lab_site):
    names, asked = [panel.name for panel in locate("/gene/TP53")[0].panels], []

    def only_the_first_answers(route):
        asked.append(route.request.url.rpartition("/")[2])
        if len(asked) == 1:
            route.fulfill(json={"parts": {}, "drawn": "waiting", "pause": 1})

    page.route("**/panels/*", only_the_first_answers)
    page.goto(f"{lab_site}/gene/TP53")
    wait_for(page, lambda: len(asked) > len(names))
    assert asked.index(asked[0], 1) >= len(names) - 1  # it can leave together with the last


def test_old_numbers_go_when_the_server_does_not_answer(page, lab_site):
    visit(page, f"{lab_site}/gene/TP53")
    page.route(FOREST, lambda route: route.fulfill(body="cut o"))
    follow(page, "?adjust=age")
    expect(page.locator("#forest")).to_contain_text("does not answer")
    assert not page.locator("#forest figure").count()
    page.unroute(FOREST)
    expect(adjusted(page)).to_have_count(1)


def test_the_old_page_goes_when_the_next_does_not_come(browser, lab_site):
    with browser.new_context() as context:  # the failed requests are console errors
        visit(page := context.new_page(), f"{lab_site}/gene/TP53")
        page.route(re.compile("/panels/|/_dash-update"), lambda route: route.abort())
        follow(page, "/gene/MKI67")
        expect(page.locator("main")).to_have_text(re.compile("^Prognomap does not answer"))
        page.unroute_all()
        expect(page.locator("h1")).to_have_text("MKI67")
        expect(page.locator("#forest .download[href*='subject=MKI67']")).to_have_count(1)


def test_going_back_resets_a_menu_and_its_panel(page, lab_site):
    visit(page, f"{lab_site}/gene/TP53")
    menu = page.locator("select[name=endpoint]").first
    before = menu.input_value()
    menu.select_option("OS")
    expect(page.locator("#forest .download[href*='endpoint=OS']")).to_have_count(1)
    page.go_back()
    expect(page.locator("#forest .download[href*='endpoint=OS']")).to_have_count(0)
    expect(menu).to_have_value(before)
    assert before != "OS"
