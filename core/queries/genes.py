"""A gene across cohorts, and a cohort across genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.genes import gene_table
from core.atlas.layers import LAYERS
from core.atlas.results import Result
from core.atlas.store import Store
from core.errors import AnalysisError, PendingError
from core.memory import worked_out_once
from core.methods.feature_scan import MAX_Q
from core.queries.fetching import Fetch, Gathering
from core.recipes.gene_index import gene_rows
from core.recipes.scan import NEVER_MUTATED, Scan

COLUMNS = [
    *("cohort", "layer", "feature", "endpoint", "contrast", "adjusted_for", "n", "events"),
    *("hr", "ci_low", "ci_high", "z", "p", "q", "note", "gene", "hr_unadjusted", "mutated", "mutated_events"),
    "inflation",
]
# In these layers a gene is its own feature, so its absence is worth a row.
GENE_LAYERS = ("expression", "mutations", "copy_number")
BEING_COMPUTED = "being computed"
# A scan's key depends only on its cohort, and a gene's page needs hundreds.
_scan = lru_cache(maxsize=4096)(Scan)


def _described(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.rename(columns={"n_exposed": "mutated", "events_exposed": "mutated_events"})
    rows = rows.reindex(columns=[*COLUMNS, "se"])
    rows = rows.assign(**{name: rows[name].astype("str").fillna("") for name in ("note", "adjusted_for")})
    rows["contrast"] = rows["layer"].map({name: kind.contrast for name, kind in LAYERS.items()})
    return rows.astype(dict.fromkeys(("n", "events", "mutated", "mutated_events"), "Int64"))


def scan_table(cohort: Cohort, layer: str, endpoint: str | None, adjust: tuple[str, ...], fetch: Fetch) -> pd.DataFrame:
    """A row a feature, the smallest p first."""
    scan = Scan(cohort, cohort.layer(layer).kind.name, cohort.endpoint(endpoint), adjust)
    return _scan_table(scan, fetch(scan)).copy(deep=False)


@worked_out_once(maxsize=2)
def _scan_table(scan: Scan, result: Result) -> pd.DataFrame:
    rows = result.columns().assign(cohort=scan.cohort.name, layer=scan.layer, endpoint=scan.endpoint)
    return _described(rows)[COLUMNS].sort_values("p", kind="stable")


@lru_cache(maxsize=1024)
def _counts(scan: Result) -> tuple[int, int]:
    q = scan.columns("q")["q"]
    return int((q <= MAX_Q).sum()), int(q.count())


def prognostic_counts(
    cohort: Cohort, endpoint: str, adjust: tuple[str, ...], fetch: Fetch
) -> tuple[dict[str, tuple[int, int]], list[PendingError]]:
    """For each layer that is ready, how many features are prognostic and how many were tested."""
    gather, counts = Gathering(fetch), {}
    for layer in cohort.manifest.layers:
        if not isinstance(result := gather(Scan(cohort, layer, endpoint, adjust)), AnalysisError):
            counts[layer] = _counts(result)
    return counts, gather.waiting


@dataclass(frozen=True)
class Profile:
    """A row for each cohort and feature, with the columns of a forest plot; `note` explains a missing estimate."""

    table: pd.DataFrame
    waiting: list[PendingError]


def with_cohort_facts(table: pd.DataFrame, cohorts: Sequence[Cohort]) -> pd.DataFrame:
    weak = {(c.name, name) for c in cohorts for name, record in c.manifest.endpoints.items() if record.weak}
    return table.assign(weak_endpoint=[pair in weak for pair in zip(table["cohort"], table["endpoint"], strict=True)])


def short_reason(error: AnalysisError, cohort: Cohort, endpoint: str) -> str:
    if isinstance(error, PendingError):
        return BEING_COMPUTED
    return f"{endpoint} is not recorded" if endpoint not in cohort.manifest.endpoints else str(error)


def is_gene(cohorts: Sequence[Cohort], name: str) -> bool:
    """False for a feature such as a chromosome arm or a cell type."""
    layers = (cohort.layer(layer) for cohort in cohorts for layer in GENE_LAYERS if layer in cohort.manifest.layers)
    return gene_table().approved(name) == name or any(layer.row_of(name) is not None for layer in layers)


def _exomes(scan: Scan) -> tuple[int, int]:
    """How many patients with follow-up have one, and how many of them had an event."""
    if (layer := scan.cohort.manifest.layers["mutations"]).features and not (layer.panel or scan.adjust):
        any_gene = scan.result.row(0)  # one small read, where a rare gene would need four in each cohort
        return any_gene["n"], any_gene["events"]
    patients = scan.cohort.patients(scan.endpoint, "mutations")
    outcome = patients.outcome[np.isinf(scan.cohort.panel_sizes.to_numpy())[patients.columns]]
    return len(outcome), outcome.n_events


def _absent(scan: Scan) -> dict[str, Any]:
    if scan.layer != "mutations":
        return {"note": "not measured"}
    n, events = _exomes(scan)
    if not n:
        return {"note": "not assayed"}
    return {"note": NEVER_MUTATED, "n": n, "events": events, "n_exposed": 0, "events_exposed": 0}


def gene_profile(
    store: Store,
    gene: str,
    cohorts: Sequence[Cohort],
    fetch: Fetch,
    *,
    endpoint: str | None = None,
    adjust: tuple[str, ...] = (),
    layers: Sequence[str] = tuple(LAYERS),
) -> Profile:
    gather = Gathering(fetch)
    scans = [
        _scan(cohort, layer, (endpoint or cohort.manifest.default_endpoint).upper(), adjust)
        for layer in layers
        for cohort in cohorts
        if layer in cohort.manifest.layers
    ]
    problems = tuple(
        (scan, short_reason(result, scan.cohort, scan.endpoint) if isinstance(result, AnalysisError) else "")
        for scan in scans
        for result in [gather(scan)]
    )
    return Profile(_profile_table(store, gene, tuple(cohorts), problems).copy(), gather.waiting)


@worked_out_once(maxsize=64)
def _profile_table(
    store: Store, gene: str, cohorts: tuple[Cohort, ...], problems: tuple[tuple[Scan, str], ...]
) -> pd.DataFrame:
    """Each scan comes with the reason why it has no result, if it has none."""
    found: dict[str, list[dict[Any, Any]]] = {}
    for row in gene_rows(store, gene, [scan for scan, problem in problems if not problem]).to_dict("records"):
        found.setdefault(row["result"], []).append(row)

    rows, has_own_rows = [], is_gene(cohorts, gene)
    for scan, problem in problems:
        measured = [] if problem else found.get(scan.result.key, [])
        if not measured and has_own_rows and scan.layer in GENE_LAYERS:
            measured = [{"note": problem} if problem else _absent(scan)]
        about = {"cohort": scan.cohort.name, "layer": scan.layer, "endpoint": scan.endpoint, "gene": gene}
        rows += [{"feature": gene, **row, **about} for row in measured]
    table = with_cohort_facts(_described(pd.DataFrame(rows, columns=None if rows else COLUMNS)), cohorts)
    return table.assign(prognostic=table["q"] <= MAX_Q)
