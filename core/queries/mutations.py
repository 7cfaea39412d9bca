"""Where a gene's mutations fall on its protein."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from core.atlas.cohort import Cohort, starter_hint
from core.atlas.reference import protein_domains
from core.errors import AnalysisError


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


def assayed_in(cohorts: Sequence[Cohort], gene: str) -> list[Cohort]:
    sequenced = [cohort for cohort in cohorts if "mutations" in cohort.manifest.layers]
    return [cohort for cohort in sequenced if cohort.mutated([gene]).notna().any(axis=None)]


def spectrum(cohorts: Sequence[Cohort], gene: str) -> Spectrum:
    hint = starter_hint(cohorts)
    where = cohorts[0].name if len(cohorts) == 1 else "any cohort here"
    if not (assayed := assayed_in(cohorts, gene)):
        raise AnalysisError(f"{gene} was not sequenced in {where}.{hint}")
    counted: set[str] = set()
    tables, n_sequenced = [], 0
    for cohort in assayed:
        # The same TCGA patient can be in two cohorts, and counts once.
        patients = set(cohort.mutated([gene]).iloc[0].dropna().index) - (counted if cohort.manifest.tcga else set())
        counted |= patients
        n_sequenced += len(patients)
        calls = cohort.calls(gene)
        tables.append(calls[calls["patient"].isin(patients)].assign(cohort=cohort.name))
    if not (tables := [table for table in tables if len(table)]):
        raise AnalysisError(f"None of the {n_sequenced:,} sequenced patients has a non-silent {gene} mutation.")
    calls = pd.concat(tables, ignore_index=True)
    mutated = len(calls.drop_duplicates(["cohort", "patient"]))
    if calls["residue"].isna().all():
        raise AnalysisError(
            f"{gene} is mutated in {mutated:,} of {n_sequenced:,} sequenced patients, "
            f"but the files do not say where in the protein.{hint}"
        )
    domains = protein_domains().loc[protein_domains().index == gene]
    length = int(domains["protein_length"].iloc[0]) if len(domains) else None
    return Spectrum(gene, assayed, n_sequenced, mutated, calls, length, domains.dropna())
