"""A gene's or gene set's page as one file that opens offline. It is made of the page's own panels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import dash_bootstrap_components as dbc
import pandas as pd
from dash import dcc, html
from lxml.html import HtmlElement, tostring
from lxml.html.builder import E
from plotly.offline import get_plotlyjs

from components import controls
from components.static import elements, writable
from components.tables import count_column, table, text_column
from components.text import Content, notice
from components.theme import Figure
from core.atlas.cohort import require_endpoint
from core.atlas.store import Store
from core.errors import AnalysisError, PendingError, UnknownNameError
from core.queries.search import find_gene, find_set, only_match, search
from core.stats.arrays import RELEASE
from pages import methods
from pages.frame.panel import Body, Page, Panel
from pages.frame.routing import export_name, panel_view
from pages.frame.settling import settled_body
from pages.frame.shell import DISCLAIMER
from pages.frame.view import View
from pages.gene import page as gene
from pages.gene_set import page as gene_set

ASSETS = Path(__file__).parents[2] / "assets"
SCRIPTS = ("export.js", "labels.js", "marks.js", "drawing.js")
GENERATOR = "Prognomap report"
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
# What only a click or a tooltip shows. That is where figures name patients.
HIDDEN_DATA = {"customdata", "hovertext", "hovertemplate", "ids", "meta"}
# A page marks as `on-screen` whatever else makes no sense without the dashboard.
ON_SCREEN_CLASSES = ("on-screen", "save-report", "download", "tabs", "action", "control")
ON_SCREEN = "//button[@data-export='pdf' or @data-export='methods'] | //*[@class='pager']/a"
INSTRUCTION = re.compile(r"\bClick [^.]*\.")
ORIGINS = {"starter": "A partial sample, shipped with Prognomap", "import": "Imported", "download": "Downloaded"}


def _within(content: Content) -> Iterator[Content]:
    for part in content if isinstance(content, list | tuple) else [content]:
        yield part
        if (children := getattr(part, "children", None)) is not None:
            yield from _within(children)


def _tabs(panel: Panel, view: View) -> list[tuple[str, View]]:
    """The view behind each of a panel's tabs, with its title. A panel without tabs has one."""
    own = panel_view(view.store, panel, view.subject, view.params)
    bar = next((part for part in _within(panel.controls_of(own)) if isinstance(part, html.Nav)), None)
    found = []
    for tab in bar.children if bar and bar.children else []:
        params = {**own.params, **dict(parse_qsl(urlsplit(tab.href).query, keep_blank_values=True))}
        chosen = {name: value for name, value in params.items() if value != controls.UNSET}
        found.append((tab.children, panel_view(view.store, panel, view.subject, chosen)))
    return found or [("", own)]


def _settings(panel: Panel, view: View) -> Content:
    """What the controls would show."""
    shown = []
    for label in _within(panel.controls_of(view)):
        if getattr(label, "className", None) == "control" and (control := label.children[1]).value:
            menu = control.options if isinstance(control, dbc.Select) else []
            words = next((option["label"] for option in menu if option["value"] == control.value), control.value)
            shown.append(html.Span([f"{label.children[0].children} ", html.Strong(words)]))
    return html.P(shown, className="small-print settings") if shown else None


def _content(panel: Panel, view: View) -> Content:
    try:
        body = settled_body(panel, view)
    except PendingError:
        raise
    except AnalysisError as error:
        return notice(error)
    if body.waiting:
        raise next((error for error in body.waiting if error.fraction is not None), body.waiting[0])
    return [_settings(panel, view), *_laid_out(body, export_name(panel, view))]


def _drawn_only(figure: Figure) -> Figure:
    def trace(fields: dict[str, Any]) -> dict[str, Any]:
        written = "text" in fields.get("mode", "") or "texttemplate" in fields or fields.get("type") == "bar"
        return {key: value for key, value in fields.items() if key not in HIDDEN_DATA and (written or key != "text")}

    labels = [label | {"name": ""} for label in figure["layout"].get("annotations", [])]
    return {"data": list(map(trace, figure["data"])), "layout": figure["layout"] | {"annotations": labels}}


def _laid_out(body: Body, filename: str) -> list[Content]:
    """Without the `numbers`, which list patients."""
    if any(isinstance(part, html.Form) for part in _within(body.lead)) and not body.exhibit:
        return [notice("This is computed only on request, in the dashboard."), body.below]
    if body.exhibit:
        body = replace(body, exhibit=replace(body.exhibit, figure=_drawn_only(body.exhibit.figure)))
    return [body.lead, body.figure(filename, ""), body.below]


def _sections(page: Page, view: View) -> Iterator[tuple[str, str, Content]]:
    """Each one's anchor, title and content."""
    for panel in page.panels:
        tabs = [[html.H3(title) if title else None, _content(panel, own)] for title, own in _tabs(panel, view)]
        yield panel.name.partition("-")[2], panel.title, tabs
    sources = pd.DataFrame(
        [vars(cohort.manifest) | {"origin": ORIGINS[cohort.manifest.origin]} for cohort in view.cohorts]
    )
    columns = [text_column("Cohort", "name"), text_column("Title", "title"), count_column("Patients", "patients")]
    columns += [text_column("Origin", "origin"), text_column("Source", "citation")]
    yield "data-sources", "Data sources", table(sources, columns)
    text = Path(methods.__file__).with_suffix(".md").read_text(encoding="utf-8").partition("\n")[2]
    whole = html.Details([html.Summary("Every method in full"), dcc.Markdown(text)], className="prose")
    yield "all-methods", "Methods", [html.P("Each figure's own methods stand under it."), whole]


def _at_rest(main: HtmlElement) -> HtmlElement:
    """Take out what needs the dashboard, and open what a reader of a printout could not."""
    for element in [*(found for name in ON_SCREEN_CLASSES for found in main.find_class(name)), *main.xpath(ON_SCREEN)]:
        element.drop_tree()
    for paragraph in main.find_class("small-print"):
        paragraph.text = INSTRUCTION.sub("", paragraph.text or "")
    for paragraph in main.find_class("methods-paragraph"):
        del paragraph.attrib["hidden"]
    for details in main.xpath("//details[not(@class='prose')]"):
        details.set("open", "")
    for anchor in main.xpath("//a[not(starts-with(@href, 'https://') or parent::nav)]"):
        anchor.drop_tag()
    return main


def _document(title: str, main: HtmlElement) -> str:
    sheets = [ASSETS / "bootstrap" / "bootstrap.min.css", *sorted(ASSETS.glob("*.css"))]
    styles = [sheet.read_text(encoding="utf-8").replace("sourceMappingURL", "") for sheet in sheets]
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta(name="generator", content=GENERATOR),
        E.meta({"http-equiv": "Content-Security-Policy", "content": POLICY}),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.title(writable(f"{title} · Prognomap")),
        *map(E.style, styles),
    )
    page = E.html(head, E.body(main, E.footer(DISCLAIMER), {"class": "saved"}), lang="en")
    text: str = tostring(page, doctype="<!DOCTYPE html>", encoding="unicode")
    scripts = (get_plotlyjs(), *((ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS))
    before, closing, after = text.rpartition("</body>")
    return before + "".join(f"<script>{script}</script>" for script in scripts) + closing + after


@dataclass(frozen=True)
class Report:
    filename: str
    text: str

    @classmethod
    def of(cls, page: Page, view: View) -> Report:
        """Raises a `PendingError` while anything is being computed, as a saved report cannot fill in later."""
        if page.kind not in ("gene", "gene set"):
            raise AnalysisError("A report is of a gene or a gene set.")
        require_endpoint(view.endpoint, view.store.require_cohorts())
        chosen = view.store.cohort(name).name if (name := view.get("cohort")) else ""
        view = replace(view, params={**view.params, "cohort": chosen, "adjust": ",".join(view.adjust)})
        (title, header), sections = page.header(view), list(_sections(page, view))
        if [cohort.folder for cohort in view.cohorts] != [cohort.folder for cohort in view.store.cohorts()]:
            raise AnalysisError("A cohort was added, replaced or removed meanwhile. Make the report again.")
        made = f"A report by Prognomap {RELEASE}, {date.today().isoformat()}."
        content = [
            html.Nav([html.A(name, href=f"#{anchor}") for anchor, name, _ in sections if name], className="contents"),
            html.P(made, className="small-print"),
        ]
        main = E.main(*elements([header, *content]))
        for anchor, name, parts in sections:
            main.append(
                E.section({"id": anchor, "class": "panel"}, *elements([html.H2(name) if name else None, parts]))
            )
        stem = re.sub(r"[^\w.-]+", "_", title, flags=re.ASCII)[:100].strip("._-")
        return cls(f"{stem or 'prognomap'}-report.html", _document(title, _at_rest(main)))


def named_page(store: Store, text: str, *, is_set: bool = False) -> tuple[Page, str]:
    """The page, and its subject, for a name as one would type it in the search box."""
    store.require_cohorts()
    if is_set or "=" in text:
        return gene_set.PASTED_PAGE if find_set(store, text).pasted else gene_set.PAGE, text
    hits = [hit for hit in search(store, text) if hit.kind in ("gene", "gene set")]
    if hit := only_match(hits, text):
        return gene.PAGE if hit.kind == "gene" else gene_set.PAGE, hit.name
    if any(hit.exact and hit.kind == "gene" for hit in hits):
        return gene.PAGE, find_gene(store, text)
    raise UnknownNameError(f"There is no gene or gene set called “{text}”.", [hit.name for hit in hits])


def check_target(path: Path) -> None:
    """Before the work is done: only an earlier report may be overwritten."""
    if not path.parent.is_dir():
        raise AnalysisError(f"There is no folder called {path.parent}.")
    if path.is_file() or path.is_dir():
        with path.open("rb") as file:
            if (start := file.read(500)) and GENERATOR.encode() not in start:
                raise AnalysisError(f"{path} exists, and is not a report. Choose another name.")
