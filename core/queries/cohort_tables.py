"""One cohort's tables of alterations, as its page and `prognomap results` give them."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from core.atlas.actionable import ActionableTable, Tier, actionable_table, best_tier
from core.atlas.alterations import read_findings
from core.atlas.cohort import Cohort
from core.atlas.store import Store
from core.errors import AnalysisError
from core.methods.alteration_rules import AMPLIFICATION, DELETION, FUSION
from core.queries.basket import DEFAULT_ENROLMENT, Criterion, plan_basket
from core.queries.cohort_spectrum import substitution_counts
from core.queries.consequences import partner_genes
from core.queries.contrasts import COLUMNS, Kind, contrast_of, contrast_rows
from core.queries.fetching import Fetch, stored
from core.queries.landscape import TIER_FIELDS, burdens, hotspot_counts, tier_counts
from core.queries.mutations import variant_rows
from core.queries.selection import Landscape, Selection, judged, landscape, relevant_assays
from core.queries.therapies import evidence_rows
from core.stats.arrays import Bools

N_LEADING_GENES = 20
CONTRASTS: tuple[Kind, ...] = ("mutated", "truncating", "hotspot")


def _table(cohort: Cohort, *, own: bool = False) -> ActionableTable:
    return actionable_table(Store(cohort.home), own=own)


def actionable_genes(cohort: Cohort, fetch: Fetch, *, own: bool = False) -> pd.DataFrame:
    """Sequenced patients by gene. A count is empty, not zero, where nobody was assayed."""
    part, table = judged(cohort, fetch, own=own), _table(cohort, own=own)
    assayed, kinds = part.assayed & part.kept(Selection()), part.table["kind"].to_numpy()
    relevant = relevant_assays(table, "qualifying")
    could_qualify = (assayed & relevant[:, :, None]).max(axis=0) & part.names_changes
    could_qualify |= assayed[0] & (relevant.sum(axis=0) == 0)[:, None]  # where nothing counts, the answer is none

    def count(chosen: Bools, among: Bools) -> pd.Series:
        altered = np.zeros_like(among)
        altered[part.rows[chosen], part.columns[chosen]] = True
        return pd.Series((altered & among).sum(axis=1), dtype="Int64").mask(~among.any(axis=1))

    tiers = part.tiers(Selection())
    rows = pd.DataFrame(
        {
            "gene": table.genes.index,
            "sequenced": assayed[0].sum(axis=1),
            "mutated": count(part.assays == 0, assayed[0]),
            "with_copy_number": assayed[1].sum(axis=1),
            "amplified": count(kinds == AMPLIFICATION, assayed[1]),
            "deleted": count(kinds == DELETION, assayed[1]),
            "with_fusions": assayed[2].sum(axis=1),
            "fused": count(kinds == FUSION, assayed[2]),
            "assayed": could_qualify.sum(axis=1),
            "qualifying": count(tiers < Tier.ANOTHER_CHANGE, could_qualify),
            "approved_here": count(tiers == Tier.APPROVED, could_qualify),
            "lower_bound": (relevant & ~assayed.any(axis=2)).any(axis=0),
            **{name: table.genes[name].to_numpy() for name in ("role", "in_2014_list")},
        }
    )
    return rows.sort_values(["qualifying", "mutated"], ascending=False, kind="stable")


def _landscape(cohort: Cohort, selection: Selection) -> Landscape:
    judged(cohort, stored)
    return landscape(Store(cohort.home), [cohort], selection, stored)


def _alterations(cohort: Cohort, *, own: bool = False) -> pd.DataFrame:
    rows = judged(cohort, stored, own=own).table
    return rows[["patient", "gene", "kind", "change", "hotspot"]].assign(tier=np.array(TIER_FIELDS)[rows["tier"]])


def _summary(cohort: Cohort) -> pd.DataFrame:
    rows = []
    for selection in (Selection(genes, "qualifying", out) for genes in ("all", "2014") for out in (False, True)):
        found = _landscape(cohort, selection)
        about = {"genes": selection.genes, "hypermutated": "out" if selection.without_hypermutated else "in"}
        counts = tier_counts(found).merge(hotspot_counts(found)).iloc[0].drop("cohort")
        rows.append({**about, **counts.rename({"qualifying": "qualifying_mutation"})})
    return pd.DataFrame(rows)


def _variants(cohort: Cohort) -> pd.DataFrame:
    judged(cohort, stored)
    return variant_rows([read_findings(cohort, list(_table(cohort).genes.index))], _table(cohort))


def _therapies(cohort: Cohort) -> pd.DataFrame:
    judged(cohort, stored)
    table = _table(cohort)
    entries = sorted((entry for gene in table.genes.index for entry in table.entries(gene)), key=lambda e: e.number)
    return table.rows.assign(
        tier=[TIER_FIELDS[best_tier([e] * bool(e.rules), cohort.manifest.cancer)] for e in entries]
    )


def _for_leading_genes(cohort: Cohort, rows_of: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """The actionable genes that are most often mutated; one that cannot give rows is passed over."""
    genes, tables = actionable_genes(cohort, stored).sort_values("mutated", ascending=False, kind="stable"), []
    for gene in genes["gene"][:N_LEADING_GENES]:
        with suppress(AnalysisError):
            tables.append(rows_of(gene))
    if not tables:
        raise AnalysisError(f"No actionable gene of {cohort.name} is mutated often enough for this table.")
    return pd.concat(tables)


def _survival(cohort: Cohort, endpoint: str) -> pd.DataFrame:
    def rows_of(gene: str) -> pd.DataFrame:
        named = any(rule.is_hotspot for rule in _table(cohort).rules(gene))
        contrasts = (contrast_of([cohort], _table(cohort), gene, kind) for kind in CONTRASTS[: 2 + named])
        return pd.concat([contrast_rows([cohort], one, endpoint)[COLUMNS] for one in contrasts])

    return _for_leading_genes(cohort, rows_of)


def _basket(cohort: Cohort) -> pd.DataFrame:
    found = _landscape(cohort, Selection())
    plans = {
        name: plan_basket(found, list(map(Criterion, genes.index)), DEFAULT_ENROLMENT)
        for name, genes in found.table.genes.groupby("pathway")
    }
    return pd.concat(plans, names=["pathway"]).reset_index("pathway").assign(enrolment=DEFAULT_ENROLMENT)


ALTERATION_TABLES: dict[str, Callable[[Cohort, str], pd.DataFrame]] = {
    "actionable": lambda cohort, _: actionable_genes(cohort, stored),
    "actionable_summary": lambda cohort, _: _summary(cohort),
    "alterations": lambda cohort, _: _alterations(cohort),
    "variants": lambda cohort, _: _variants(cohort),
    "therapies": lambda cohort, _: _therapies(cohort),
    "evidence": lambda cohort, _: evidence_rows(Store(cohort.home), "", cancer=cohort.manifest.cancer).drop(
        columns="relation"
    ),
    "basket": lambda cohort, _: _basket(cohort),
    "panel": lambda cohort, _: actionable_genes(cohort, stored, own=True),
    "panel_alterations": lambda cohort, _: _alterations(cohort, own=True),
    "mutated_genes": lambda cohort, _: judged(cohort, stored).result.table("genes"),
    "co_occurrence": lambda cohort, _: _for_leading_genes(cohort, lambda gene: partner_genes(cohort, gene, stored)),
    "alteration_survival": _survival,
    "burden": lambda cohort, _: burdens(_landscape(cohort, Selection(counted="mutations"))).drop(columns="cohort"),
    "substitutions": lambda cohort, _: substitution_counts(cohort, stored),
    "trinucleotides": lambda cohort, _: substitution_counts(cohort, stored, in_context=True),
}
