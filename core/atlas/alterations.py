"""A cohort's mutations, amplifications, deletions and fusions in one form, with who was assayed for each."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from core.atlas.cohort import Cohort
from core.memory import worked_out_once
from core.methods.alteration_rules import AMPLIFICATION, ASSAYS, DELETION, FUSION, Alteration, Assay, Rule
from core.methods.protein_change import Change, parse_change
from core.stats.arrays import Bools, Ints

LOG2_RATIO_LIMIT = 1
DIGITS = re.compile(r"\d{1,10}")


@lru_cache(maxsize=512)
def layer_columns(cohort: Cohort, layer: str) -> Ints:
    """Where each of a layer's patients stands among all of the cohort's."""
    return cohort.follow_up.index.get_indexer(cohort.layer(layer).patients)


@lru_cache(maxsize=8)
def _barcode_numbers(cohorts: tuple[Cohort, ...]) -> tuple[dict[Cohort, Ints], int]:
    """Each TCGA cohort's patients as numbers that hold across cohorts, and how many there are."""
    numbers: dict[str, int] = {}
    own = {
        cohort: np.array([numbers.setdefault(patient, len(numbers)) for patient in cohort.follow_up.index.tolist()])
        for cohort in cohorts
        if cohort.manifest.tcga
    }
    return own, len(numbers)


def first_assayed(assayed: Mapping[Cohort, Bools]) -> dict[Cohort, Bools]:
    """Who counts towards a total: a TCGA patient who had the assay in two cohorts counts in the first."""
    numbers, n_barcodes = _barcode_numbers(tuple(assayed))
    seen, first = np.zeros(n_barcodes, dtype=bool), dict(assayed)
    for cohort, own in numbers.items():
        first[cohort] = assayed[cohort] & ~seen[own]
        seen[own] |= assayed[cohort]
    return first


def is_approximate(cohort: Cohort) -> bool:
    return "copy_number" in cohort.manifest.layers and cohort.gistic_calls is None


@dataclass(frozen=True, eq=False)
class Findings:
    """`assayed` is `ASSAYS` × genes × all of the cohort's patients."""

    cohort: Cohort
    genes: Sequence[str]
    assayed: Bools
    alterations: list[Alteration]

    @cached_property
    def columns(self) -> Ints:
        """Each alteration's patient."""
        return self.cohort.follow_up.index.get_indexer([found.patient for found in self.alterations])

    def assayed_for(self, assay: Assay) -> Bools:
        """Of the first gene."""
        return self.assayed[ASSAYS.index(assay), 0]

    def can_show(self, rule: Rule) -> Bools:
        """Who was assayed for it. Nobody was, if it needs protein changes or exons and the gene's calls name none."""
        calls = [one for one in self.alterations if one.kind in ("Missense", "In frame", "Other")]
        if rule.needs_exon:
            placed = any(one.exon for one in self.alterations)
        else:
            placed = not rule.needs_position or not calls or any(one.change.first for one in calls)
        return self.assayed_for(rule.assay) & placed

    def carriers(self, test: Callable[[Alteration], bool]) -> Bools:
        carries = np.zeros(self.assayed.shape[2], dtype=bool)
        carries[self.columns[np.array([test(found) for found in self.alterations], dtype=bool)]] = True
        return carries

    def matching(self, rules: Sequence[Rule]) -> tuple[Bools, Bools]:
        """Who has such an alteration, and who might: their call does not say which change it is."""
        carries = self.carriers(lambda one: any(rule.matches(one) for rule in rules))
        vague = self.carriers(lambda one: one.kind in ("Missense", "In frame", "Other") and not one.change.first)
        return carries, vague & ~carries & any(rule.needs_position for rule in rules)


def _whole_number(text: str) -> int:
    """Exons are given as 19 or 19/28."""
    return int(digits[0]) if text and (digits := DIGITS.search(text)) else 0


def _mutations(cohort: Cohort, genes: Sequence[str]) -> tuple[Bools, list[Alteration]]:
    calls = gene_calls(cohort, genes[0]) if len(genes) == 1 else cohort.call_table(*genes)
    fields = ("gene", "patient", "variant_class", "protein_change", "start", "exon")
    columns = (calls[name].to_pylist() for name in fields)
    found = [
        Alteration(gene, patient, kind, parse_change(change), _whole_number(start), _whole_number(exon))
        for gene, patient, kind, change, start, exon in zip(*columns, strict=True)
    ]
    return ~np.isnan(cohort.mutation_states(genes)), found


def _copy_number(cohort: Cohort, genes: Sequence[str]) -> tuple[Bools, list[Alteration]]:
    """GISTIC's ±2, or else a log2 ratio past ±1. A single copy gained or lost is never an alteration."""
    layer, gistic = cohort.layer("copy_number"), cohort.gistic_calls
    matrix, limit = (layer.values, LOG2_RATIO_LIMIT) if gistic is None else (gistic, 1)
    patients, found = cohort.follow_up.index.to_numpy()[layer_columns(cohort, "copy_number")], []
    assayed = np.zeros((len(genes), len(patients)), dtype=bool)
    for measured, gene in zip(assayed, genes, strict=True):
        if (row := layer.row_of(gene)) is not None:
            measured[:] = ~np.isnan(matrix[row])
            for kind, chosen in ((AMPLIFICATION, matrix[row] > limit), (DELETION, matrix[row] < -limit)):
                found += [Alteration(gene, patient, kind, Change(kind)) for patient in patients[chosen]]
    return assayed, found


def _fusions(fusions: pd.DataFrame, genes: Sequence[str]) -> list[Alteration]:
    wanted = set(genes)
    return [
        Alteration(gene, patient, FUSION, Change(f"{first}::{second}"))
        for patient, first, second in fusions[["patient", "gene_5", "gene_3"]].to_numpy().tolist()
        for gene in sorted(wanted & {first, second})
    ]


def read_findings(cohort: Cohort, genes: Sequence[str]) -> Findings:
    everyone, alterations = cohort.follow_up.index, []
    assayed = np.zeros((len(ASSAYS), len(genes), len(everyone)), dtype=bool)
    if "mutations" in cohort.manifest.layers:
        assayed[0][:, layer_columns(cohort, "mutations")], found = _mutations(cohort, genes)
        alterations += found
    if "copy_number" in cohort.manifest.layers:
        assayed[1][:, layer_columns(cohort, "copy_number")], found = _copy_number(cohort, genes)
        alterations += found
    if "fusions" in cohort.digests and (fusions := cohort.fusions) is not None:
        assayed[2] = everyone.isin(cohort.fusion_patients)
        alterations += _fusions(fusions, genes)
    return Findings(cohort, genes, assayed, alterations)


@lru_cache(maxsize=256)
def gene_calls(cohort: Cohort, gene: str) -> pa.Table:
    """Left in Arrow: a data frame for each cohort would cost a gene's page more than reading does."""
    return cohort.call_table(gene)


@worked_out_once(maxsize=256)
def gene_findings(cohort: Cohort, gene: str) -> Findings:
    return read_findings(cohort, [gene])
