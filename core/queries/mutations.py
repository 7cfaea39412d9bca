"""A gene's alterations: where they fall on its protein, and how they differ between cancers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.atlas.actionable import ActionableTable, Tier, best_tier
from core.atlas.alterations import Findings, first_assayed, gene_calls, gene_findings, is_approximate
from core.atlas.cohort import Cohort, starter_hint
from core.atlas.reference import protein_domains
from core.errors import AnalysisError
from core.methods.alteration_rules import AMPLIFICATION, ASSAYS, DELETION, Alteration, Assay, Rule
from core.methods.protein_change import parse_change

# A patient with several mutations of a gene counts once, under the first of these.
PRECEDENCE = ("Truncating", "Splice site", "In frame", "Missense", "Other")
N_TOP_CHANGES = 3
NOT_ASSAYED = {"mutations": "was not sequenced", "copy_number": "has no copy number", "fusions": "has no fusion calls"}


@dataclass(frozen=True)
class Spectrum:
    """`calls` has a row for each non-silent call, with its `cohort`. `length` is None for an unlisted protein."""

    gene: str
    cohorts: list[Cohort]
    sequenced: int
    mutated: int
    calls: pd.DataFrame
    length: int | None
    domains: pd.DataFrame


def is_mutation(found: Alteration) -> bool:
    return found.assay == "mutations"


def assayed_in(cohorts: Sequence[Cohort], gene: str, assay: Assay = "mutations") -> list[Cohort]:
    return [cohort for cohort in cohorts if gene_findings(cohort, gene).assayed_for(assay).any()]


def findings_in(cohorts: Sequence[Cohort], gene: str, assay: Assay = "mutations") -> list[Findings]:
    """Of the cohorts with this assay; an error if there are none."""
    if not (assayed := assayed_in(cohorts, gene, assay)):
        where = cohorts[0].name if len(cohorts) == 1 else "any cohort here"
        raise AnalysisError(f"{gene} {NOT_ASSAYED[assay]} in {where}.{starter_hint(cohorts)}")
    return [gene_findings(cohort, gene) for cohort in assayed]


def spectrum(cohorts: Sequence[Cohort], gene: str) -> Spectrum:
    assayed = {found.cohort: found.assayed_for("mutations") for found in findings_in(cohorts, gene)}
    tables, n_sequenced, mutated = {}, 0, 0
    for cohort, first in first_assayed(assayed).items():
        found, calls = gene_findings(cohort, gene), gene_calls(cohort, gene)
        n_sequenced += int(first.sum())
        mutated += int((found.carriers(is_mutation) & first).sum())
        if (repeated := assayed[cohort] & ~first).any():
            calls = calls.filter(~pc.field("patient").isin(cohort.follow_up.index[repeated].tolist()))
        if len(calls):
            tables[cohort.name] = calls
    if not tables:
        raise AnalysisError(f"None of the {n_sequenced:,} sequenced patients has a non-silent {gene} mutation.")
    calls = pa.concat_tables(tables.values(), promote_options="permissive").to_pandas(use_threads=False)
    changes = [parse_change(text) for text in calls["protein_change"]]
    calls = calls.assign(
        residue=[change.first or np.nan for change in changes],
        change=[change.name for change in changes],
        cohort=np.repeat(list(tables), [len(table) for table in tables.values()]),
    )
    if calls["residue"].isna().all():
        raise AnalysisError(
            f"{gene} is mutated in {mutated:,} of {n_sequenced:,} sequenced patients, "
            f"but the files do not say where in the protein.{starter_hint(cohorts)}"
        )
    domains = protein_domains().loc[protein_domains().index == gene]
    length = int(domains["protein_length"].iloc[0]) if len(domains) else None
    return Spectrum(gene, list(assayed), n_sequenced, mutated, calls, length, domains.dropna())


def carriers_by_cohort(cohorts: Sequence[Cohort], gene: str, rule: Rule) -> tuple[pd.DataFrame, int, int]:
    """Each assayed cohort's share, the highest first; and the carriers and assayed patients of all together."""
    assayed = {c: shown for c in cohorts if (shown := gene_findings(c, gene).can_show(rule)).any()}
    rows, n_carriers, n_assayed = [], 0, 0
    for cohort, first in first_assayed(assayed).items():
        carries = gene_findings(cohort, gene).carriers(rule.matches)
        rows.append((cohort.name, carries.sum() / assayed[cohort].sum()))
        n_carriers, n_assayed = n_carriers + int((carries & first).sum()), n_assayed + int(first.sum())
    return pd.DataFrame(sorted(rows, key=lambda row: -row[1]), columns=["cohort", "share"]), n_carriers, n_assayed


def _commonest(counts: Counter[str]) -> str:
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    return ", ".join(f"{name} ({n:,})" for name, n in ranked[:N_TOP_CHANGES])


def classes_by_cohort(cohorts: Sequence[Cohort], gene: str) -> pd.DataFrame:
    """Mutated patients by class, with the commonest protein changes; the highest share first."""
    rows = []
    for found in findings_in(cohorts, gene):
        mutations = sorted(filter(is_mutation, found.alterations), key=lambda one: -PRECEDENCE.index(one.kind))
        classes = Counter({one.patient: one.kind for one in mutations}.values())
        changes = Counter(name for _, name in {(one.patient, one.change.name) for one in mutations if one.change.first})
        sequenced = int(found.assayed_for("mutations").sum())
        counts = {"sequenced": sequenced, "mutated": classes.total(), "share": classes.total() / sequenced}
        by_class = {kind: classes[kind] for kind in PRECEDENCE}
        rows.append({"cohort": found.cohort.name, **counts, **by_class, "top_changes": _commonest(changes)})
    return pd.DataFrame(rows).sort_values("share", ascending=False, kind="stable")


def copy_number_by_cohort(cohorts: Sequence[Cohort], gene: str) -> pd.DataFrame:
    rows = []
    for found in findings_in(cohorts, gene, "copy_number"):
        kinds, measured = Counter(one.kind for one in found.alterations), int(found.assayed_for("copy_number").sum())
        rows.append((found.cohort.name, measured, kinds[AMPLIFICATION], kinds[DELETION], is_approximate(found.cohort)))
    rows.sort(key=lambda row: -(row[2] + row[3]) / row[1])
    return pd.DataFrame(rows, columns=["cohort", "measured", "amplified", "deleted", "approximate"])


def variant_rows(everything: Sequence[Findings], table: ActionableTable) -> pd.DataFrame:
    """A row for each distinct alteration, with the cohorts in which it reaches each tier."""
    first = {
        assay: first_assayed({found.cohort: found.assayed[number].any(axis=0) for found in everything})
        for number, assay in enumerate(ASSAYS)
    }
    carriers: dict[tuple[str, str, str, tuple[int, ...]], set[tuple[Cohort, str]]] = defaultdict(set)
    matches: dict[tuple[object, ...], tuple[int, ...]] = {}
    for found in everything:
        for one, column in zip(found.alterations, found.columns, strict=True):
            if (key := (one.gene, *one[2:])) not in matches:
                matches[key] = tuple(entry.number for entry in table.matching(one))
            if first[one.assay][found.cohort][column]:
                carriers[one.gene, one.change.name, one.kind, matches[key]].add((found.cohort, one.patient))
    rows = []
    for (gene, name, kind, numbers), patients in carriers.items():
        entries = [entry for entry in table.entries(gene) if entry.number in numbers]
        cohorts = Counter(cohort for cohort, _ in patients)
        tiers = {cohort.name: best_tier(entries, cohort.manifest.cancer) for cohort in cohorts}
        by_tier = [", ".join(sorted(name for name in tiers if tiers[name] == tier)) for tier in list(Tier)[:-1]]
        reasons = ", ".join(dict.fromkeys(reason for entry in entries for reason in entry.reasons))
        where = _commonest(Counter({cohort.name: n for cohort, n in cohorts.items()}))
        rows.append((gene, name, kind, len(patients), where, bool(entries), reasons, *by_tier))
    fields = ["gene", "change", "kind", "patients", "mostly_in", "qualifies", "matters"]
    frame = pd.DataFrame(rows, columns=[*fields, "approved_here", "other_evidence_here", "another_cancer"])
    return frame.sort_values(["patients", "gene", "change"], ascending=[False, True, True])
