"""Differential coexpression between two groups: of whole sets, of pairs of genes, and between sets."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.atlas.comparisons import Comparison, comparison
from core.atlas.files import Contents, fingerprint
from core.atlas.gene_sets import GeneSets, gene_sets
from core.atlas.results import Result
from core.errors import AnalysisError
from core.methods import crosstalk, dce, gsnca
from core.methods.set_index import SetIndex
from core.methods.two_groups import MAX_Q, Groups, standardised_runs
from core.recipes.recipe import Recipe
from core.recipes.set_inputs import SetRecipe
from core.stats.arrays import Floats, Ints
from core.stats.multiplicity import permutation_q
from core.stats.parallel import Progress, one_blas_thread, parallel_map

SEED = 0
DIRECTIONS = ("weakened", "strengthened")
TEST_COLUMNS = ["statistic", "p", "hits", "permutations", "published_p"]
LINK_COLUMNS = ["gene_1", "gene_2", "r_case", "r_reference", "type", "direction", "q", "published_criteria"]


@lru_cache(maxsize=64)
def _some(sets: GeneSets, names: tuple[str, ...]) -> GeneSets:
    if None in (numbers := [sets.number_of(name) for name in names]):
        raise AnalysisError(f"There is no gene set called “{names[numbers.index(None)]}”.")
    chosen = np.array(numbers)
    held, index = sets.index.subset(chosen).compact()
    return GeneSets(sets.source, sets.table.iloc[chosen].reset_index(drop=True), sets.genes[held], index)


@lru_cache(maxsize=2)
def _shuffles(groups: Groups) -> Ints:
    """Every set's page starts with the same cohort's. The copy lets the other group's columns go."""
    return groups.shuffles(gsnca.N_SHUFFLES, SEED).copy()


@dataclass(frozen=True)
class Measured:
    """The sets' genes that can be compared, in the cohort's order. `index` gives each set's rows of `values`."""

    genes: pd.Index
    values: Floats
    index: SetIndex

    def rows(self, number: int) -> Ints:
        rows = np.sort(self.index[number])
        return rows[gsnca.within_limit(self.values[rows])]


@dataclass(frozen=True)
class Compared(SetRecipe):
    """`groups` is a comparison's key. `only` names the sets, where not all of the source are wanted."""

    groups: str
    only: tuple[str, ...] = ()

    @property
    def comparison(self) -> Comparison:
        return comparison(self.cohort, self.groups)

    @cached_property
    def chosen(self) -> GeneSets:
        sets = gene_sets(self.store, self.sets)
        return _some(sets, self.only) if self.only else sets

    def needs(self) -> list[Recipe]:
        return []

    def inputs(self) -> object:
        own = self.comparison
        return super().inputs(), fingerprint(own.case_columns.tolist(), own.reference_columns.tolist())

    def check(self) -> None:
        comparison(self.cohort, self.groups)

    def comparable(self) -> Measured:
        features = self.cohort.layer("expression").features
        expressed = np.flatnonzero(features["expressed"])
        names = pd.Index(features["feature"].to_numpy()[expressed])
        held, index = self.chosen.among(names).compact()
        values = self.comparison.values(expressed[held])
        usable = self.comparison.groups.usable(values)
        places = np.where(usable, np.cumsum(usable) - 1, -1)
        return Measured(names[held[usable]], values[usable], index.renumbered(places))


@dataclass(frozen=True)
class SetTests(Compared):
    """GSNCA of each set. `z` is runs × sets, standardised: the real run, and the shuffles that all sets share."""

    kind, version = "coexpression", 1

    @property
    def title(self) -> str:
        return f"Coexpression in {self.cohort.name} ({self.comparison.title})"

    def compute(self, progress: Progress) -> Contents:
        measured, groups = self.comparable(), self.comparison.groups
        runs, unpaired = _shuffles(groups), _shuffles(replace(groups, n_pairs=0))
        statistics = np.full((gsnca.N_FIRST + 1, len(measured.index)), np.nan)

        def tested(number: int) -> dict[str, Any]:
            if (size := len(measured.index[number])) < gsnca.MIN_GENES:
                return {"genes": size, "note": f"too few measured genes ({size})"}
            values = measured.values[rows := measured.rows(number)]
            case, reference = (gsnca.weights(own) for own in groups.split(values))
            test = gsnca.calibrated_test(values, groups, runs)
            statistics[:, number] = test.first
            return {
                "genes": len(rows),
                "statistic": np.abs(case - reference).sum(),
                "p": test.p,
                "hits": test.hits,
                "permutations": test.n_shuffles,
                "published_p": gsnca.published_test(values, unpaired).p,
                "hub_case": measured.genes[rows[case.argmax()]],
                "hub_reference": measured.genes[rows[reference.argmax()]],
                "note": f"the {len(rows)} most variable of its {size:,} measured genes" * (size > len(rows)),
            }

        with one_blas_thread:
            rows = parallel_map(tested, range(len(measured.index)), progress)
        table = pd.DataFrame(rows, columns=["genes", *TEST_COLUMNS, "hub_case", "hub_reference", "note"])
        table = table.astype({"hits": "Int64", "permutations": "Int64"})
        # The statistic has a long right tail, and its root makes sets of different sizes alike.
        z = np.where(table["p"].notna(), standardised_runs(np.sqrt(statistics)), np.nan)
        q = np.maximum(permutation_q(z) if table["p"].count() > 1 else 0, table["p"])
        table = table.assign(set=self.chosen.table["set"].to_numpy(), z=z[0], q=q, differs=q <= MAX_Q)
        return {"table": table, "z": z}


@dataclass(frozen=True)
class OneSet(SetTests):
    """The same for the set on a page."""

    kind = "set_coexpression"

    @property
    def held(self) -> bool:
        return True


@dataclass(frozen=True)
class Resamples(Compared):
    """One set's `hits` in each bootstrap sample."""

    kind, version = "coexpression_resamples", 1

    @property
    def title(self) -> str:
        return f"Bootstrap interval in {self.cohort.name}"

    @property
    def held(self) -> bool:
        return True

    def compute(self, progress: Progress) -> Contents:
        measured = self.comparable()
        with one_blas_thread:
            return {"hits": gsnca.resampled_hits(measured.values[measured.rows(0)], self.comparison.groups, SEED)}


@dataclass(frozen=True)
class Links(Compared):
    """Every link that DCe flags among the sets' informative `genes`, with its q."""

    kind, version = "coexpression_links", 1

    @property
    def title(self) -> str:
        return f"Gene links in {self.cohort.name} ({self.comparison.title})"

    def compute(self, progress: Progress) -> Contents:
        measured, groups = self.comparable(), self.comparison.groups
        if len(rows := dce.informative(measured.values)) < dce.MIN_GENES:
            types = {"r_case": float, "r_reference": float, "q": float}
            genes = pd.DataFrame(columns=["gene", "links", "dc_links", "published_p", "published_q", "passing_links"])
            return {"table": pd.DataFrame(columns=LINK_COLUMNS).astype(types), "genes": genes}
        values, names = measured.values[rows], measured.genes[rows]
        flagged = dce.flag_links(*groups.split(values))
        with one_blas_thread:
            q = dce.link_q(values, groups, flagged.links, SEED, progress)
        links = dce.with_directions(flagged.links, groups)
        links = links.assign(gene_1=names[links["first"]], gene_2=names[links["second"]], q=q)
        passing = np.bincount(links.loc[q <= MAX_Q, ["first", "second"]].to_numpy().ravel(), minlength=len(names))
        genes = pd.DataFrame({"gene": names, **flagged.genes.to_dict("series"), "passing_links": passing})
        return {"table": links.sort_values("q", kind="stable")[LINK_COLUMNS], "genes": genes}


@lru_cache(maxsize=16)
def merged_links(results: tuple[tuple[str, Result], ...]) -> pd.DataFrame:
    """From each cohort's name and its `Links`. Shared between callers."""
    return dce.merged({name: result.table() for name, result in results})


def with_set_names(pairs: pd.DataFrame, sets: GeneSets, numbers: Ints | None = None) -> pd.DataFrame:
    """Name the pairs' `first` and `second`, which count through the sets' `numbers`, and say what genes they share."""
    numbers = np.arange(len(sets.table)) if numbers is None else numbers
    first, second = (numbers[pairs[side].to_numpy(int)] for side in ("first", "second"))
    names, members = sets.table["set"].to_numpy(), sets.index.matrix(len(sets.genes))
    shared = (members @ members.T).toarray()[first, second].astype(int)
    named = pd.DataFrame({"set_1": names[first], "set_2": names[second], "shared_genes": shared})
    rows = named.join(pairs.drop(columns=["first", "second"]).reset_index(drop=True))
    return rows.sort_values(["q", "z"], ascending=[True, False], kind="stable")


def require_network_size(sets: GeneSets) -> None:
    if len(sets.table) > crosstalk.MAX_SETS:
        raise AnalysisError(f"A network takes up to {crosstalk.MAX_SETS} sets, and these are {len(sets.table):,}.")


@dataclass(frozen=True)
class Crosstalk(Compared):
    """CSPN on the links that pass in this cohort, merged with those of the `others`."""

    kind, version = "crosstalk", 1

    others: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return "Crosstalk over the cohorts" if self.others else f"Crosstalk in {self.cohort.name}"

    @property
    def held(self) -> bool:
        return bool(self.others) or super().held

    def needs(self) -> list[Recipe]:
        cohorts = [self.cohort, *map(self.store.cohort, self.others)]
        return [Links(own, comparison(own, self.groups).key, self.only, sets=self.sets) for own in cohorts]

    def inputs(self) -> object:
        return [links.result.key for links in self.needs()]

    def check(self) -> None:
        super().check()
        require_network_size(self.chosen)

    def compute(self, progress: Progress) -> Contents:
        results = tuple((links.cohort.name, links.get()) for links in self.needs())
        genes = pd.Index(sorted({gene for _, result in results for gene in result.table("genes")["gene"]}))
        sets, links, tables = self.chosen.among(genes), merged_links(results), []
        for direction in DIRECTIONS:
            own = links[links["direction"] == direction]
            ends = np.column_stack([genes.get_indexer(own[end]) for end in ("gene_1", "gene_2")])
            pairs = with_set_names(crosstalk.cspn(sets, len(genes), ends, SEED), self.chosen)
            tables.append(pairs.assign(direction=direction))
        return {"table": pd.concat(tables, ignore_index=True)}
