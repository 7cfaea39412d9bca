"""One cohort's mutations: its oncoprint, its substitutions, and burden against survival."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from core.atlas.actionable import Tier
from core.atlas.alterations import layer_columns, read_findings
from core.atlas.cohort import Cohort
from core.errors import AnalysisError
from core.methods.alteration_rules import ASSAYS, KINDS
from core.methods.substitutions import CLASSES, TRINUCLEOTIDES
from core.queries.curves import CurveOptions, Curves, continuous_curves, selected_patients, with_unassayed
from core.queries.fetching import Fetch
from core.queries.mutations import PRECEDENCE
from core.queries.selection import Judged, judged
from core.recipes.alterations import EXOME_MEGABASES, MIN_BURDEN_GENES
from core.stats.arrays import Bools, Ints

Ranking = Literal["actionable", "mutated"]

MAX_ONCOPRINT_GENES = 100


@dataclass(frozen=True)
class Oncoprint:
    """Patients are the sequenced ones, in drawing order.

    `kinds` is `ASSAYS` × genes × patients, and numbers each cell's kind in `KINDS`, or is −1.
    """

    genes: list[str]
    patients: pd.DataFrame
    assayed: Bools
    kinds: Ints
    changes: dict[tuple[int, int], list[str]]

    @property
    def altered(self) -> Bools:
        return self.kinds.max(axis=0) >= 0

    @property
    def shares(self) -> list[float]:
        """Of the patients sequenced for each gene."""
        n = self.assayed[0].sum(axis=1)
        return ((self.altered & self.assayed[0]).sum(axis=1) / np.where(n > 0, n, np.nan)).tolist()

    def cells(self) -> pd.DataFrame:
        """A row for each gene and patient, keeping the three states apart."""
        mutated = np.where(self.assayed[0], np.where(self.kinds[0] >= 0, "mutated", "wild type"), "not assayed")
        names, changes = np.array([*KINDS, "none"], dtype=object), np.full(mutated.shape, "", dtype=object)
        for cell, found in self.changes.items():
            changes[cell] = ", ".join(found)
        others = {
            str(assay): np.where(self.assayed[i], names[self.kinds[i]], "not assayed").ravel()
            for i, assay in list(enumerate(ASSAYS))[1:]
        }
        genes, patients = np.repeat(self.genes, len(self.patients)), np.tile(self.patients.index, len(self.genes))
        return pd.DataFrame(
            {"gene": genes, "patient": patients, "mutations": mutated.ravel(), **others, "changes": changes.ravel()}
        )


def top_genes(part: Judged, ranking: Ranking, n: int) -> list[str]:
    """By patients with a qualifying alteration (any, where the files name no changes), or with any mutation."""
    if ranking == "actionable":
        rows = part.table[part.table["patient"].isin(part.patients["patient"])]
        rows = rows[(rows["tier"] < Tier.ANOTHER_CHANGE) | (not part.names_changes)]
        if len(counts := rows.groupby("gene")["patient"].nunique()):
            return list(counts.sort_values(ascending=False, kind="stable").index[:n])
    return list(part.result.table("genes")["gene"][:n])


def oncoprint(part: Judged, genes: Sequence[str], *, keep_order: bool) -> Oncoprint:
    """Patients are sorted by the first gene, then the second, and so on, which shows exclusivity as a staircase."""
    cohort, found = part.cohort, read_findings(part.cohort, genes)
    rows, rank = {gene: row for row, gene in enumerate(genes)}, {kind: i for i, kind in enumerate(PRECEDENCE)}
    kinds, changes = np.full(found.assayed.shape, -1), dict[tuple[int, int], list[str]]()
    for one, column in sorted(
        zip(found.alterations, found.columns, strict=True), key=lambda p: -rank.get(p[0].kind, 0)
    ):
        kinds[ASSAYS.index(one.assay), rows[one.gene], column] = KINDS.index(one.kind)
        changes.setdefault((rows[one.gene], column), []).append(one.change.name or one.kind)
    sequenced = layer_columns(cohort, "mutations")
    altered = kinds[:, :, sequenced].max(axis=0) >= 0
    down = np.arange(len(genes)) if keep_order else np.argsort(-altered.sum(axis=1), kind="stable")
    across = np.lexsort([*kinds[:, down[0], sequenced], *~altered[down[::-1]]])
    row_at, column_at = np.argsort(down), dict(zip(sequenced[across], range(len(across)), strict=True))
    patients = cohort.covariates.iloc[sequenced].assign(**{"mutation burden": part.patients["burden"].to_numpy()})
    return Oncoprint(
        [genes[row] for row in down],
        patients.iloc[across],
        found.assayed[:, down][:, :, sequenced[across]],
        kinds[:, down][:, :, sequenced[across]],
        {(row_at[row], column_at[column]): names for (row, column), names in changes.items() if column in column_at},
    )


def substitution_counts(
    cohort: Cohort, fetch: Fetch, *, in_context: bool = False, without_hypermutated: bool = False
) -> pd.DataFrame:
    """The six classes, or the 96 `in_context`, with `n` and `share`."""
    if (rows := judged(cohort, fetch).result.table("substitutions")).empty:
        raise AnalysisError(
            f"{cohort.name} has no substitution counts. They need the MAF's Reference_Allele and Tumor_Seq_Allele2; "
            "if it has both, import it again with --replace."
        )
    field, names = ("trinucleotide", TRINUCLEOTIDES) if in_context else ("substitution", CLASSES)
    if in_context and (rows["trinucleotide"] == "").all():
        raise AnalysisError(f"The mutation file of {cohort.name} gives no flanking bases (CONTEXT or ref_context).")
    counts = rows[~(rows["hypermutated"] & without_hypermutated)].groupby(field)["n"].sum().reindex(names, fill_value=0)
    if not counts.any():
        raise AnalysisError(f"Every tumour of {cohort.name} with substitutions is hypermutated.")
    return counts.reset_index().assign(share=counts.to_numpy() / counts.sum())


def burden_curves(cohort: Cohort, options: CurveOptions, fetch: Fetch) -> Curves:
    """Groups are split on mutations a megabase; the continuous model takes their logarithm."""
    burden = judged(cohort, fetch).patients["burden"].to_numpy()
    if np.isnan(burden).all():
        raise cohort.lacks(f"Burden needs an exome or a panel of {MIN_BURDEN_GENES:,} genes, and there is none")
    patients, selection = selected_patients(cohort, "mutations", options)
    values = burden[patients.columns]
    curves = continuous_curves(cohort, patients, values, options, tested=np.log2(values * EXOME_MEGABASES + 1))
    return replace(with_unassayed(curves, options), selection=selection)
