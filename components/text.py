"""Links, explained terms and notices."""

from collections.abc import Iterable
from copy import copy
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from dash import html

from core.atlas.cohort import STARTER_HINT
from core.errors import AnalysisError, PendingError, UnknownNameError

# Dash takes text, components, or lists of either.
Content = Any

TERMS = {
    "HR": "Hazard ratio: how the rate of events compares. Above 1 is worse, below 1 is better.",
    "p": "How often chance alone would give a result this strong, for one test.",
    "q": "False discovery rate: the share of results this strong expected to be false, among all tested together.",
    "SD": "Standard deviation of the value among these patients.",
    "events": "Deaths, or for a progression endpoint, relapses and progressions as well.",
    "MPS": "Module perturbation score: how strongly a patient's tumour turns the set's genes up (+) or down (−).",
    "PCM": "Prognostic cancer module: a set whose MPS groups differ in survival in every cross-validation fold.",
    "CGES": "Composite gene expression score: the set's genes, each weighted by its own link with survival.",
    "C-index": (
        "The chance that, of two patients, the model ranks first the one whose event comes first. 0.5 is guessing."
    ),
    "Somers' D": "The rank correlation between predicted risk and outcome: twice the C-index, less one.",
    "Uno's C": "A C-index that is weighted so as not to depend on how long patients were followed.",
    "AUC over time": "The chance that a patient with an event by a given time is ranked above one without.",
    "Brier score": "The mean squared error of predicted survival, over follow-up. Lower is better.",
    "proportional hazards": "The assumption that a hazard ratio stays the same throughout follow-up.",
    "restricted mean": "The average time lived without an event, up to a fixed horizon.",
    "log-rank": "A test of whether whole survival curves differ. It is too generous when a group is small.",
    "I²": "The share of the spread between cohorts that is more than chance.",
    "exploratory": "A view that you tuned. Trying several inflates false findings, so it has no q.",
    "qualifying": "An alteration that the actionable table names for that gene. Other changes are not counted.",
    "hypermutated": "More than 10 non-silent mutations a megabase, which hit many genes by chance.",
    "Ti/Tv": "Transitions (C>T and T>C) over transversions (the other four classes).",
    "signature": "Fixed signature: the mean of the genes' z-scores times your signs or weights, never refitted.",
    "purity": "The share of a sample that is tumour cells.",
    "profile": "The genes richest in the motif: a coarse or fine coexpression cluster, or a bin of ratio to normal.",
    "held-out z": "How far beyond shuffled genes of like composition, in genes that the search never saw.",
    "exemplar": "A set that stands for others in the list, with which it shares many genes.",
    "Stouffer z": "The z of a gene's modules that have p < 0.05, combined. It is large even by chance.",
    "AUC": "The chance that a listed feature does better in the second cohort than one by chance. 0.5 is no better.",
    "coexpression": "How genes rise and fall together from one sample to the next, whatever their levels.",
    "hub": "The gene that is most closely correlated with the rest of its set, in that group.",
    "typical p": "The p of a typical cohort (MetaGSCA). It describes the cohorts, and more of them do not lower it.",
    "combined p": "Fisher's test that the set's coexpression differs in at least one of the cohorts.",
    "gene link": "A pair of genes whose correlation differs between the two groups.",
    "crosstalk": "Two sets that are joined by more changed gene links than sets of the same genes, dealt at random.",
    "enrichment": "Whether the set's genes are, one by one, more linked with survival than other genes.",
}
PATHS = {
    "gene": "/gene/",
    "gene set": "/gene-set/",
    "signature": "/signature/",
    "cancer": "/cancer/",
    "actionable": "/actionable/",
}


LINK = html.A()


def like(element: Content, **props: Content) -> Content:
    """A copy with these properties. A table has hundreds of cells, and Dash takes far longer to make each anew."""
    changed = copy(element)
    vars(changed).update(props)
    return changed


def term(name: str, shown: str | None = None) -> Content:
    return html.Abbr(shown or name, className="term", tabIndex=0, **{"data-tip": TERMS[name]})  # type: ignore[arg-type]


@lru_cache(maxsize=64)
def _query(**params: str | None) -> str:
    """A figure's thousands of links share one."""
    return urlencode({key: value for key, value in params.items() if value})


def address(kind: str, name: str, fragment: str = "", **params: str | None) -> str:
    if kind == "variant":
        gene, _, variant = name.partition(" ")
        return address("actionable", gene, fragment, variant=variant, **params)
    path = "/actionable" if kind == "drug" else PATHS[kind] + quote(name, safe="=,:")
    query = _query(**params, drug=name * (kind == "drug"))
    return path + f"?{query}" * bool(query) + f"#{fragment}" * bool(fragment)


def link(kind: str, name: str, shown: Content = None, **params: str | None) -> Content:
    return like(LINK, children=shown or name, href=address(kind, name, "", **params))


def full_cohorts_link() -> Content:
    return html.A("Get the full cohorts", href="/data#download", className="on-screen")


def joined(parts: Iterable[Content], last: str = " and ") -> list[Content]:
    items = list(parts)
    separators = ["", *[", "] * (len(items) - 2), last]
    return [piece for separator, item in zip(separators, items, strict=False) for piece in (separator, item)]


def written(content: Content) -> str:
    """The bare words of text, components, or lists of either."""
    if isinstance(content, list):
        return "".join(map(written, content))
    return content if isinstance(content, str) else written(content.children)


def notice(error: AnalysisError | str, kind: str = "gene") -> Content:
    """Words where a figure would be. `kind` says what the suggestions for an unknown name are."""
    words: list[Content] = [str(error)]
    if isinstance(error, UnknownNameError):
        suggested = joined((link(kind, name) for name in error.suggestions), " or ")
        words = [error.problem, *([" Did you mean ", *suggested, "?"] if suggested else [" Try the search box."])]
    elif STARTER_HINT in str(error):
        words += [" ", full_cohorts_link()]
    return html.P(words, className="notice", role="status")


def progress(waiting: list[PendingError]) -> Content:
    if not waiting:
        return None
    first = next((error for error in waiting if error.fraction is not None), waiting[0])
    others = f" {len(waiting) - 1} more to come." * (len(waiting) > 1)
    bar = html.Progress(value=str(first.fraction or 0), max="1")
    return html.P([bar, f"{first}{others} This fills in by itself."], className="notice working", role="status")
