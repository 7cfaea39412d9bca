"""A visitor who opens pages at random and uses whatever controls and links they offer, as the browser would."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from urllib.request import urlopen

import numpy as np
from lxml import html

from components.controls import UNSET
from core.atlas.actionable import actionable_table
from core.atlas.gene_sets import gene_sets
from core.atlas.store import Store
from pages.frame.panel import Panel
from pages.frame.routing import PAGES, locate

TYPED = ("a", "kr", "cell")
N_PASTED_GENES = 100

# From a path and an optional form to the answer.
Send = Callable[[str, bytes | None], bytes]


def over_http(site: str) -> Send:
    return lambda path, body: urlopen(site + path, body).read()


def random_paths(store: Store, random: np.random.Generator) -> Iterator[str]:
    """Every page in turn, without end."""
    cohorts = store.cohorts()
    genes = max((c.layer("expression").features for c in cohorts if "expression" in c.manifest.layers), key=len)
    genes = genes.loc[genes["expressed"], "gene"].to_numpy()
    subjects = {
        "/gene": genes,
        "/cancer": [cohort.name for cohort in cohorts],
        "/gene-set": gene_sets(store).table["set"].to_numpy(),
        "/actionable": list(actionable_table(store).genes.index),
    }
    while True:
        for page in PAGES:
            if page.path == "/signature":
                yield f"/signature/Mine={','.join(random.choice(genes, N_PASTED_GENES, replace=False))}"
            else:
                yield f"{page.path}/{quote(random.choice(subjects[page.path]))}" if page.kind else page.path


def _properties(content: Any) -> Iterator[dict[str, Any]]:
    """Of each component, and of each link in what travels as text."""
    if isinstance(content, list):
        for item in content:
            yield from _properties(item)
    elif isinstance(content, dict) and (props := content.get("props")):
        yield props
        yield from _properties(props.get("children"))
        if markup := props.get("data-markup"):
            yield from (dict(link.attrib) for link in html.fragment_fromstring(markup, "div").iter("a"))


def _changes(href: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(href).query, keep_blank_values=True))


@dataclass(frozen=True)
class Answer:
    """`changes` has, for each control and for the links together, the ways in which it can change the address."""

    what: str
    address: str
    seconds: float
    size: int
    failed: bool = False
    waiting: bool = False
    changes: list[list[dict[str, str]]] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)


def draw_panel(send: Send, panel: Panel, path: str, params: dict[str, str], *, clicked: bool = False) -> Answer:
    own = {key: value for key, value in params.items() if key in panel.params}
    asked = {"path": path, "search": urlencode(own), "drawn": "another view" * clicked}
    started = time.perf_counter()
    text = send(f"/panels/{panel.name}", urlencode(asked).encode())
    seconds, parts = time.perf_counter() - started, json.loads(text)["parts"]
    changes, exports = [], []
    for role in ("controls", "body"):
        links: list[dict[str, str]] = []
        for props in _properties(parts[role]):
            if "download" in props and props.get("href", "").startswith("/export"):
                exports.append(props["href"])
            elif props.get("href", "").startswith("?"):
                links.append(_changes(props["href"]))
            elif props.get("name") in panel.params and (props.get("options") or props.get("type") == "search"):
                values = [option["value"] for option in props.get("options", [])] or TYPED
                changes.append([{props["name"]: value * (value != UNSET)} for value in values])
        changes += [links] * (3 if role == "controls" else 1) * bool(links)  # people use tabs more than any one menu
    what = panel.name + f" ({own.get(panel.params[0]) or next(iter(panel.tabs))})" if panel.tabs else panel.name
    failed = b"could not be drawn" in text
    return Answer(what, f"{path} {own}", seconds, len(text), failed, bool(parts["progress"]), changes, exports)


def browse(
    send: Send, path: str, n_clicks: int, random: np.random.Generator, pause: Callable[[], None] = lambda: None
) -> Iterator[Answer]:
    """Open a page, use some of its controls, and export one of its tables."""
    panels, params = locate(path)[0].panels, dict[str, str]()
    shown = {panel.name: draw_panel(send, panel, path, params) for panel in panels}
    yield from shown.values()
    for _ in range(n_clicks):
        pause()
        if not (controls := [control for answer in shown.values() for control in answer.changes]):
            break
        control = controls[random.integers(len(controls))]
        change = {k: v for k, v in control[random.integers(len(control))].items() if params.get(k, "") != v}
        params = {name: value for name, value in (params | change).items() if value}
        for panel in panels:
            if set(change) & set(panel.params):
                shown[panel.name] = draw_panel(send, panel, path, params, clicked=True)
                yield shown[panel.name]
    if exports := [(a.what, href) for a in shown.values() if not a.waiting for href in a.exports]:
        (what, href), started = exports[random.integers(len(exports))], time.perf_counter()
        size = len(send(href, None))
        yield Answer(f"CSV of {what}", href, time.perf_counter() - started, size)
