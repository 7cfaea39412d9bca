"""One comparison and one choice of sets over the cohorts: their tests, their summary, links and crosstalk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.collections import CATALOGUE, own_collections
from core.atlas.comparisons import GRADED, NORMAL, Comparison, comparison, default_key
from core.atlas.gene_sets import GeneSets, gene_sets
from core.atlas.overlap import shared_patients
from core.atlas.results import Result
from core.atlas.store import Store
from core.errors import AnalysisError, PendingError
from core.memory import worked_out_once
from core.methods import crosstalk, gsnca
from core.methods.two_groups import MAX_Q
from core.queries.fetching import Fetch
from core.queries.set_overview import recurrence
from core.queries.sets import expression_cohorts
from core.recipes.coexpression import (
    Compared,
    Crosstalk,
    Links,
    SetTests,
    merged_links,
    require_network_size,
    with_set_names,
)
from core.recipes.composites import CompositeScreen
from core.stats.combining import fisher_p, glmm, inverse_variance
from core.stats.multiplicity import benjamini_hochberg

HALLMARKS, PROGNOSTIC, N_PROGNOSTIC = "H", "prognostic", 50
# No count of shuffles can tell a typical p below this from it.
LEAST_TYPICAL_P = 1 / (gsnca.N_SHUFFLES + 1)
SET_COLUMNS = [
    *("cohort", "set", "genes", "case", "reference", "n_case", "n_reference", "pairs", "statistic", "z", "p", "q"),
    *("differs", "hits", "permutations", "published_p", "hub_case", "hub_reference", "note"),
]

Results = tuple[tuple[str, Result], ...]


@lru_cache(maxsize=8)
def _small_collections(sets: GeneSets) -> dict[str, str]:
    sizes = sets.table["collection"].value_counts().sort_index()
    # A collection's name also stands for those that begin with it.
    whole = {name: sizes[(sizes.index + "_").str.startswith(f"{name}_")].sum() for name in sizes.index}
    return {str(name): str(name) for name, size in whole.items() if size <= crosstalk.MAX_SETS}


def added_collections(store: Store) -> dict[str, str]:
    """The sources of those that are small enough for a network."""
    added = own_collections(store).items()
    return {name: source for name, source in added if len(gene_sets(store, source).table) <= crosstalk.MAX_SETS}


def network_collections(store: Store) -> dict[str, str]:
    return {HALLMARKS: HALLMARKS, **added_collections(store), **_small_collections(gene_sets(store))}


def prognostic_sets(store: Store, fetch: Fetch) -> tuple[str, ...]:
    """The sets whose composite score predicts survival in most cancers, one of each cluster of similar ones."""
    found = recurrence(CompositeScreen, expression_cohorts(store.cohorts()), None, fetch)
    if found.waiting:
        raise found.waiting[0]
    if not (names := found.sets.loc[found.sets["is_exemplar"], "set"].head(N_PROGNOSTIC).tolist()):
        raise AnalysisError("No set's composite score predicts survival in any cohort here. Choose other sets.")
    return tuple(sorted(names))


def usual_groups(cohorts: Sequence[Cohort]) -> str:
    """The most usual comparison that is some cohort's default."""
    keys = [default_key(cohort) for cohort in expression_cohorts(cohorts)]
    possible = [key for key, cohort in zip(keys, expression_cohorts(cohorts), strict=True) if _can(cohort, key)]
    return next(key for key in (*(key for key in (NORMAL, *GRADED) if key in possible), *possible, NORMAL))


def _can(cohort: Cohort, key: str) -> bool:
    try:
        return bool(comparison(cohort, key))
    except AnalysisError:
        return False


def _about(compared: Comparison) -> dict[str, str | int]:
    groups = compared.groups
    sizes = {"n_case": groups.n_case, "n_reference": groups.n_reference, "pairs": groups.n_pairs}
    return {"cohort": compared.cohort.name, "case": compared.case, "reference": compared.reference, **sizes}


def summarised(rows: pd.DataFrame) -> dict[str, float]:
    """One set's tests in cohorts that share no patient."""
    hits, trials = (rows[name].to_numpy(float) for name in ("hits", "permutations"))
    typical = glmm(hits, trials)
    return {
        "combined_p": fisher_p(rows["p"].to_numpy()),
        "typical_p": max(typical.p, LEAST_TYPICAL_P),
        "tau2": typical.tau2,
        "typical_p_inverse": max(inverse_variance(hits, trials).p, LEAST_TYPICAL_P),
    }


@worked_out_once(maxsize=32)
def _summary(results: Results) -> pd.DataFrame:
    rows = pd.concat([result.table() for _, result in results]).dropna(subset="p")
    sets = [
        {"set": name, "cohorts": len(own), "differs_in": own["differs"].sum(), **summarised(own), "z": own["z"].mean()}
        for name, own in rows.groupby("set", sort=False)
    ]
    if not sets:
        raise AnalysisError(f"None of these sets has {gsnca.MIN_GENES} measured genes here. Choose other sets.")
    table = pd.DataFrame(sets)
    q = rows["q"].to_numpy() if len(results) == 1 else benjamini_hochberg(table["combined_p"].to_numpy())
    table.insert(4, "combined_q", q)
    return table.sort_values(["combined_p", "z"], ascending=[True, False], kind="stable").rename(
        columns={"z": "mean_z"}
    )


@lru_cache(maxsize=8)
def _similarity(results: Results, sets: GeneSets) -> pd.DataFrame:
    z = np.stack([result.array("z") for _, result in results], axis=2)
    if len(everywhere := np.flatnonzero(~np.isnan(z[0]).any(axis=1))) < 3:
        raise AnalysisError("Fewer than three of these sets are measured in every cohort, so no profiles are compared.")
    return with_set_names(crosstalk.similar_profiles(z[:, everywhere]), sets, everywhere)


@dataclass(frozen=True)
class Study:
    """`left_out` says why each other cohort cannot be compared. `waiting` grows with what is asked for."""

    comparisons: list[Comparison]
    left_out: dict[str, str]
    sets: str
    only: tuple[str, ...]
    fetch: Fetch
    waiting: list[PendingError] = field(default_factory=list)

    @classmethod
    def of(
        cls, cohorts: Sequence[Cohort], groups: str, fetch: Fetch, sets: str = CATALOGUE, only: tuple[str, ...] = ()
    ) -> Study:
        comparisons, left_out = [], {}
        for cohort in expression_cohorts(cohorts):
            try:
                comparisons.append(comparison(cohort, groups))
            except AnalysisError as error:
                left_out[cohort.name] = str(error)
        if not comparisons:
            reason = next(iter(left_out.values()))
            raise AnalysisError(
                "No cohort here has those groups. " * (len(left_out) > 1) + reason + " Try other groups."
            )
        # The same words can mean other groups in another cohort, even the opposite ones.
        usual = Counter(own.key.casefold() for own in comparisons).most_common(1)[0][0]
        for own in comparisons:
            if own.key.casefold() != usual:
                left_out[own.cohort.name] = f"In {own.cohort.name} these would be other groups: {own.title}."
        return cls([own for own in comparisons if own.cohort.name not in left_out], left_out, sets, only, fetch)

    @property
    def cohorts(self) -> list[Cohort]:
        return [own.cohort for own in self.comparisons]

    @property
    def names(self) -> tuple[str, str]:
        """What the two groups are called. A median differs between cohorts, and then is not given."""
        first = self.comparisons[0]
        one_case = all(own.case == first.case for own in self.comparisons)
        one_reference = all(own.reference == first.reference for own in self.comparisons)
        if one_case and one_reference:
            return first.case, first.reference
        if first.key in first.cohort.covariates:
            return f"Higher {first.key}".replace("_", " "), f"Lower {first.key}".replace("_", " ")
        case, _, reference = first.key.replace("_", " ").replace(":", ": ").partition(" vs ")
        return first.case if one_case else case, first.reference if one_reference else reference or "the others"

    @cached_property
    def separate(self) -> list[Comparison]:
        """Those that share no patient. Of two that overlap, the one with the larger small group counts."""
        counted: list[Comparison] = []
        for own in sorted(self.comparisons, key=lambda own: -min(own.groups.n_case, own.groups.n_reference)):
            if not any(shared_patients(own.cohort, other.cohort) for other in counted):
                counted.append(own)
        return [own for own in self.comparisons if own in counted]

    def recipe(self, kind: type[Compared], compared: Comparison) -> Compared:
        return kind(compared.cohort, compared.key, self.only, sets=self.sets)

    @property
    def chosen(self) -> GeneSets:
        return self.recipe(SetTests, self.comparisons[0]).chosen

    def results(self, kind: type[Compared], comparisons: Sequence[Comparison]) -> Results:
        """Those that are ready. The rest join `waiting`."""
        ready = []
        for own in comparisons:
            try:
                ready.append((own.cohort.name, self.fetch(self.recipe(kind, own))))
            except PendingError as error:
                self.waiting.append(error)
        return tuple(ready)

    def _all(self, kind: type[Compared], comparisons: Sequence[Comparison] = ()) -> Results:
        """A claim over the cohorts waits for every one of them."""
        comparisons = comparisons or self.separate
        if len(results := self.results(kind, comparisons)) < len(comparisons):
            raise next((error for error in self.waiting if error.fraction is not None), self.waiting[0])
        return results

    def by_cohort(self, kind: type[Compared], name: str = "table") -> pd.DataFrame:
        ready = dict(self._all(kind, self.comparisons))
        tables = [ready[own.cohort.name].table(name) for own in self.comparisons]
        rows = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        about = pd.DataFrame(map(_about, self.comparisons))
        return rows.assign(**about.loc[about.index.repeat(list(map(len, tables)))].reset_index(drop=True))

    def tests(self) -> pd.DataFrame:
        return self.by_cohort(SetTests)[SET_COLUMNS]

    def summary(self) -> pd.DataFrame:
        return _summary(self._all(SetTests))

    def links(self) -> pd.DataFrame:
        return merged_links(self._all(Links))

    def link_counts(self) -> tuple[int, int]:
        """How many genes the links were sought among, and how many links DCe flagged, in all the cohorts."""
        return _link_counts(self._all(Links))

    def crosstalk(self) -> pd.DataFrame:
        require_network_size(self.chosen)
        self._all(Links)
        first, *others = self.separate
        recipe = Crosstalk(first.cohort, first.key, self.only, tuple(own.cohort.name for own in others), sets=self.sets)
        return self.fetch(recipe).table()

    def similarity(self) -> pd.DataFrame:
        require_network_size(self.chosen)
        if (n_cohorts := len(self.separate)) < crosstalk.MIN_PROFILE_COHORTS:
            raise AnalysisError(
                f"A profile needs {crosstalk.MIN_PROFILE_COHORTS} or more cohorts, and this view has {n_cohorts}. "
                "Choose all cohorts, or groups that more of them record, such as age; or add cohorts."
            )
        return _similarity(self._all(SetTests), self.chosen)

    def pairs_between(self, one: str, other: str) -> pd.DataFrame:
        """The links that pass from a gene of one set, as `gene_1`, to a gene of the other."""
        sets, links, members = self.chosen, self.links(), []
        for name in (one, other):
            if (number := sets.number_of(name)) is None:
                raise AnalysisError(f"“{name[:100]}” is not among the sets on view. Choose another edge.")
            members.append(sets.members(number))
        forward = links["gene_1"].isin(members[0]) & links["gene_2"].isin(members[1])
        backward = links["gene_2"].isin(members[0]) & links["gene_1"].isin(members[1]) & ~forward
        first, second = links["gene_1"], links["gene_2"]
        return links.assign(gene_1=first.mask(backward, second), gene_2=second.mask(backward, first))[
            forward | backward
        ]


@lru_cache(maxsize=32)
def _link_counts(results: Results) -> tuple[int, int]:
    genes = {gene for _, result in results for gene in result.table("genes")["gene"]}
    return len(genes), sum(len(result.table()) for _, result in results)


def passing(rows: pd.DataFrame, field: str = "q") -> pd.DataFrame:
    return rows[rows[field] <= MAX_Q]
