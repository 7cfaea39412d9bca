"""What every gene-set method starts from: a cohort's usable genes, and the sets among them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.collections import CATALOGUE
from core.atlas.gene_sets import gene_sets, sets_digest
from core.atlas.genes import gene_table
from core.methods.set_index import SetIndex
from core.recipes.recipe import Recipe
from core.stats.arrays import Bools, Floats, Ints

MIN_KNOWN_SHARE = 0.8


@dataclass(frozen=True)
class Expression:
    """`values` is `genes` × all the cohort's tumours; `rows` finds the genes in the whole layer."""

    genes: pd.Index
    rows: Ints
    values: Floats


def usable_expression(cohort: Cohort, *, coding_only: bool = False, genes: list[str] | None = None) -> Expression:
    """Genes that are expressed, vary, and are known in most patients.

    Methods that rank a set against the background take `coding_only`: sets hold few non-coding genes, so a
    background of thousands of them would make every set stand out.
    """
    layer = cohort.layer("expression")
    names = pd.Index(layer.features["feature"])
    wanted = layer.features["expressed"].to_numpy() & (True if genes is None else names.isin(genes))
    if coding_only:
        known = gene_table().genes
        wanted &= np.array([name not in known or known[name].coding for name in names])
    rows = np.flatnonzero(wanted)
    values = layer.values[rows]
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    usable = varies & (np.mean(~np.isnan(values), axis=1) >= MIN_KNOWN_SHARE)
    return Expression(names[rows[usable]], rows[usable], values[usable])


@dataclass(frozen=True)
class MeasuredSets:
    """`index` holds only the sets that are `large_enough`."""

    names: pd.Series
    sizes: Ints
    large_enough: Bools
    index: SetIndex

    def none_testable(self, columns: list[str]) -> pd.DataFrame:
        return self.table(pd.DataFrame({"prognostic": pd.Series(dtype=bool), **dict.fromkeys(columns, np.empty(0))}))

    def table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Spread a row for each tested set over all the sets, and say why the others have none."""
        rows = rows.astype(dict.fromkeys(rows.select_dtypes("integer"), "Int64"))
        spread = rows.set_axis(np.flatnonzero(self.large_enough)).reindex(range(len(self.names)))
        for name in rows.select_dtypes(bool):
            spread[name] = spread[name].eq(True)
        too_few = "too few measured genes (" + pd.Series(self.sizes).astype(str) + ")"
        spread["note"] = too_few.mask(self.large_enough, spread.get("note", ""))
        return spread.assign(set=self.names.to_numpy(), genes=self.sizes)


@dataclass(frozen=True)
class SetRecipe(Recipe):
    """`sets` is the whole catalogue, a collection, or the path of a GMT file."""

    sets: str = field(default=CATALOGUE, kw_only=True)

    def inputs(self) -> object:
        return self.cohort.digests["clinical"], self.cohort.digests["expression"], sets_digest(self.store, self.sets)

    def check(self) -> None:
        self.cohort.layer("expression")

    def measured(self, genes: pd.Index, minimum: int | Ints) -> MeasuredSets:
        sets = gene_sets(self.store, self.sets)
        index = sets.among(genes)
        large_enough = index.sizes >= minimum
        return MeasuredSets(sets.table["set"], index.sizes, large_enough, index.subset(large_enough))
