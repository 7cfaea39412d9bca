"""Gene sets across all the cancers: which recur, and each cohort's tables side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.gene_sets import gene_sets
from core.atlas.overlap import same_cancer
from core.atlas.results import Result
from core.atlas.store import Store
from core.errors import AnalysisError, PendingError
from core.memory import worked_out_once
from core.queries.fetching import Fetch, stored
from core.queries.genes import Profile
from core.queries.module_tables import specific_modules
from core.queries.sets import own_endpoint
from core.recipes.composites import CompositeScreen
from core.recipes.modules import ModuleTests, PrognosticModules
from core.stats.arrays import Numbers

MIN_CANCERS = 5


def _from_each[Found](
    found_in: Callable[[Cohort, str, Fetch], Found], cohorts: Sequence[Cohort], endpoint: str | None, fetch: Fetch
) -> tuple[dict[tuple[Cohort, str], Found], list[PendingError]]:
    """By cohort and endpoint, for each cohort that can give it. If none can, the first one's reason is raised."""
    found, problems = {}, []
    for cohort in cohorts:
        try:
            own = own_endpoint(cohort, endpoint)
            found[cohort, own] = found_in(cohort, own, fetch)
        except AnalysisError as error:
            problems.append(error)
    waiting = [error for error in problems if isinstance(error, PendingError)]
    if not found:
        raise (waiting or problems or [AnalysisError("There are no cohorts with such data yet.")])[0]
    return found, waiting


def _stacked(tables: dict[tuple[Cohort, str], pd.DataFrame]) -> pd.DataFrame:
    tables = {key: table for key, table in tables.items() if len(table)} or tables
    rows, sizes = pd.concat(tables.values(), ignore_index=True), [len(table) for table in tables.values()]
    rows.insert(0, "cohort", pd.Index([cohort.name for cohort, _ in tables]).repeat(sizes))
    rows.insert(1, "endpoint", pd.Index([endpoint for _, endpoint in tables]).repeat(sizes))
    return rows


def across(
    table_of: Callable[[Cohort, str, Fetch], pd.DataFrame],
    cohorts: Sequence[Cohort],
    endpoint: str | None,
    fetch: Fetch,
) -> Profile:
    """The cohorts' tables, one under another."""
    tables, waiting = _from_each(table_of, cohorts, endpoint, fetch)
    return Profile(_stacked(tables), waiting)


@lru_cache(maxsize=256)
def _called(result: Result) -> pd.DataFrame:
    table = result.columns("set", "q", "prognostic", "exemplar")
    table = table.assign(is_exemplar=table["set"] == table["exemplar"], tested=table["q"].count())
    if not table["q"].count():
        raise AnalysisError("No set could be tested: too few genes are measured.")
    # A cohort without a prognostic set keeps a row, to show that it was tested.
    return table.loc[
        table["prognostic"] | (table.index == 0), ["q", "prognostic", "is_exemplar", "tested"]
    ].reset_index(names="number")


@lru_cache(maxsize=256)
def _cox_z(result: Result) -> Numbers:
    return result.columns("z")["z"].to_numpy()


@dataclass(frozen=True)
class Recurrence:
    """`sets` has a row for each set that is prognostic somewhere, those of most `cancers` first; `calls` says where.

    `by_chance[k]` is how many sets would be in k cancers or more if the cancers' lists were unrelated.
    """

    sets: pd.DataFrame
    calls: pd.DataFrame
    endpoints: dict[str, str]
    by_chance: Numbers
    waiting: list[PendingError]


def recurrence(
    recipe: type[PrognosticModules | CompositeScreen], cohorts: Sequence[Cohort], endpoint: str | None, fetch: Fetch
) -> Recurrence:
    """Cohorts of one cancer count once."""

    def tested(cohort: Cohort, own: str, fetch: Fetch) -> Result:
        _called(result := fetch(recipe(cohort, own)))
        return result

    results, waiting = _from_each(tested, cohorts, endpoint, fetch)
    return replace(_recurrence(tuple(results.items())), waiting=waiting)


@worked_out_once(maxsize=3)
def _recurrence(results: tuple[tuple[tuple[Cohort, str], Result], ...]) -> Recurrence:
    cohorts, rows = [cohort for (cohort, _), _ in results], _stacked({key: _called(own) for key, own in results})
    rows["cancer"] = rows["cohort"].map({cohort.name: cohort.manifest.cancer for cohort in cohorts})
    calls = rows[rows["prognostic"]]
    sets = calls.groupby("number").agg(
        cancers=("cancer", "nunique"), is_exemplar=("is_exemplar", "any"), smallest_q=("q", "min")
    )
    listed: dict[int, list[str]] = {}
    for number, cohort in zip(calls["number"].tolist(), calls["cohort"].tolist(), strict=True):
        listed.setdefault(number, []).append(cohort)
    sets.insert(0, "set", gene_sets(Store(cohorts[0].home)).table["set"].to_numpy()[sets.index])
    sets.insert(2, "cohorts", [", ".join(listed[number]) for number in sets.index])
    n_tested = rows["tested"].max()
    shares = calls.groupby("cancer")["number"].nunique().reindex(rows["cancer"].unique(), fill_value=0) / n_tested
    chances = reduce(np.convolve, ([1 - share, share] for share in shares), np.ones(1))
    return Recurrence(
        sets.sort_values(["cancers", "smallest_q"], ascending=[False, True], kind="stable"),
        calls[["number", "cohort"]],
        {cohort.name: endpoint for (cohort, endpoint), _ in results},
        n_tested * np.cumsum(chances[::-1])[::-1],
        [],
    )


def module_grid(found: Recurrence, numbers: pd.Index, cohorts: Sequence[Cohort], fetch: Fetch) -> pd.DataFrame:
    """A row for each of these modules and each cohort in turn: its Cox `z`, and whether it is a PCM there."""
    tested = [cohort for cohort in cohorts if cohort.name in found.endpoints]
    z = np.array([_cox_z(fetch(ModuleTests(cohort, found.endpoints[cohort.name])))[numbers] for cohort in tested])
    cells = pd.MultiIndex.from_product([numbers, [cohort.name for cohort in tested]], names=["number", "cohort"])
    grid = cells.to_frame(index=False).assign(
        z=z.T.ravel(), prognostic=cells.isin(found.calls.set_index(cells.names).index)
    )
    grid.insert(0, "set", grid.pop("number").map(found.sets["set"]))
    grid.insert(2, "endpoint", grid["cohort"].map(found.endpoints))
    return grid


def recurrent_in(
    recipe: type[PrognosticModules | CompositeScreen], cohort: Cohort, endpoint: str, fetch: Fetch
) -> pd.DataFrame:
    """This cohort's prognostic sets, and where else each is: on each cohort's default endpoint, or on this other."""
    own = _called(fetch(recipe(cohort, endpoint)))
    asked = None if endpoint == cohort.manifest.default_endpoint else endpoint
    sets = recurrence(recipe, Store(cohort.home).cohorts(), asked, fetch).sets
    return sets[sets.index.isin(own.loc[own["prognostic"], "number"])].drop(columns="is_exemplar")


def specific_among(cohort: Cohort, cohorts: Sequence[Cohort], fetch: Fetch) -> tuple[pd.DataFrame, int]:
    """Its typical modules, with how many `other_cancers` share each; and how many have been looked at so far."""
    rows = specific_modules(cohort, fetch)
    everywhere = across(lambda other, _, fetch: specific_modules(other, fetch), cohorts, None, stored).table
    cancers = {other.name: other.manifest.cancer for other in cohorts if not same_cancer(cohort, other)}
    elsewhere = everywhere.assign(cancer=everywhere["cohort"].map(cancers)).dropna(subset="cancer")
    counts = elsewhere.groupby(["set", "direction"])["cancer"].nunique()
    counts = counts.reindex(pd.MultiIndex.from_frame(rows[["set", "direction"]]), fill_value=0)
    rows = rows.assign(other_cancers=counts.to_numpy()).sort_values("other_cancers", kind="stable")
    return rows, elsewhere["cancer"].nunique()
