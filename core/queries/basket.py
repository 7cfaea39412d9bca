"""The basket-trial planner: who would be eligible in each cancer, and how many to screen."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from core.atlas.actionable import ActionableTable, gene_rule
from core.atlas.alterations import Findings, gene_findings
from core.atlas.genes import gene_table
from core.atlas.store import Store
from core.errors import AnalysisError, UnknownNameError
from core.methods.alteration_rules import ASSAYS, MUTATION_KINDS, Alteration, Rule, split_phrases
from core.methods.protein_change import Change, parse_change
from core.queries.search import find_gene, find_set
from core.queries.selection import TOTAL, Judged, Landscape, relevant_assays
from core.stats.arrays import Bools
from core.stats.proportions import exact_interval, number_to_screen

MAX_CRITERIA, MAX_UNLISTED, MAX_ENROLMENT = 300, 10, 100_000
CHANCE, DEFAULT_ENROLMENT = 0.9, 30


@dataclass(frozen=True)
class Criterion:
    """Without a `rule`, it takes whatever the landscape counts in the gene."""

    gene: str
    rule: Rule | None = None

    @property
    def text(self) -> str:
        return self.gene if self.rule is None else f"{self.gene} {self.rule.text}"


def _set_genes(store: Store, table: ActionableTable, phrase: str) -> list[str]:
    """A pathway of the table, or the table's genes in a gene set."""
    if named := list(table.genes.index[table.genes["pathway"].str.casefold() == phrase.casefold()]):
        return named
    try:
        members = find_set(store, phrase).members
    except UnknownNameError:
        return []
    if not (listed := sorted(set(members) & set(table.genes.index))):
        raise AnalysisError(f"The gene set {phrase} holds no gene of the actionable table.")
    return listed


def _phrase_criteria(store: Store, table: ActionableTable, phrase: str, previous: str) -> list[Criterion]:
    if pair := re.fullmatch(r"([\w.-]+)::([\w.-]+)( fusion)?", phrase, re.IGNORECASE):
        first, second = (find_gene(store, name) for name in pair.groups()[:2])
        gene = second if second in table.genes.index else first
        return [Criterion(gene, gene_rule(gene, f"{first}::{second}"))]
    if phrase.upper() not in table.genes.index and (genes := _set_genes(store, table, phrase)):
        return list(map(Criterion, genes))
    name, _, rest = phrase.partition(" ")
    try:
        is_residue = (
            previous
            and re.fullmatch(r"[A-Z]\d+", phrase.upper())
            and not set(gene_table().candidates(phrase)) & {phrase.upper(), *table.genes.index}
        )
        gene, rest = (previous, phrase) if is_residue else (find_gene(store, name), rest)
    except UnknownNameError:
        if not previous or not parse_change(phrase).effect:
            raise
        gene, rest = previous, phrase  # as in "BRAF V600E, V600K"
    try:
        return [Criterion(gene, gene_rule(gene, rest) if rest else None)]
    except AnalysisError as error:
        try:
            return [Criterion(find_gene(store, name)) for name in phrase.split()]
        except UnknownNameError:
            raise error from None


def parse_criteria(store: Store, table: ActionableTable, text: str) -> list[Criterion]:
    """Genes, alterations, pathways and gene sets, parted by commas. A gene outside the table means any mutation."""
    if len(phrases := split_phrases(text)) > MAX_CRITERIA:
        raise AnalysisError(f"That is {len(phrases):,} criteria; the limit is {MAX_CRITERIA}.")
    criteria: list[Criterion] = []
    for phrase in phrases:
        criteria += _phrase_criteria(store, table, phrase, criteria[-1].gene if criteria else "")
    if not criteria:
        raise AnalysisError("Type genes or alterations, such as “BRAF V600E, ERBB2 amplification”, or pick a pathway.")
    if len(unlisted := {c.gene for c in criteria} - set(table.genes.index)) > MAX_UNLISTED:
        raise AnalysisError(
            f"{len(unlisted)} of these genes are not in the actionable table; the limit is {MAX_UNLISTED}. "
            "For more, add them as your own panel with “prognomap add panel FILE”."
        )
    any_mutation = gene_rule("", "mutation")
    return list(dict.fromkeys(Criterion(c.gene, c.rule or any_mutation) if c.gene in unlisted else c for c in criteria))


def _findings(found: Landscape, part: Judged, gene: str) -> Findings:
    if gene not in found.table.genes.index:
        return gene_findings(part.cohort, gene)
    row = found.table.genes.index.get_loc(gene)
    chosen = np.flatnonzero(part.rows == row)
    fields = (part.table[name].to_numpy()[chosen] for name in ("patient", "kind", "change", "position", "exon"))
    alterations = [
        Alteration(gene, patient, kind, parse_change(change) if kind in MUTATION_KINDS else Change(change), *place)
        for patient, kind, change, *place in zip(*fields, strict=True)
    ]
    return Findings(part.cohort, [gene], part.assayed[:, [row]], alterations)


def _meets(found: Landscape, part: Judged, criterion: Criterion) -> tuple[Bools, dict[str, Bools]]:
    """Who meets it, and for each assay that could show it, who had that assay."""
    if (rule := criterion.rule) is not None:
        findings = _findings(found, part, criterion.gene)
        readable = part.names_changes or not rule.needs_position
        return findings.carriers(rule.matches) & readable, {rule.assay: findings.can_show(rule) & readable}
    row = found.table.genes.index.get_loc(criterion.gene)
    relevant = relevant_assays(found.table, found.selection.counted)[:, row]
    assays: dict[str, Bools] = {assay: part.assayed[i, row] for i, assay in enumerate(ASSAYS) if relevant[i]}
    return part.carriers(part.counted(found.selection) & (part.rows == row)), assays


def plan_basket(found: Landscape, criteria: list[Criterion], enrolment: int) -> pd.DataFrame:
    """A patient is `screened` if assayed for any criterion, and `eligible` by meeting any.

    `not_assayed` names what some or all of them were not assayed for; its share is then a lower bound.
    """
    if not 1 <= enrolment <= MAX_ENROLMENT:
        raise AnalysisError(f"The enrolment must be from 1 to {MAX_ENROLMENT:,} patients.")
    marks, gaps = [], {}
    for part in found.parts:
        eligible, screened = np.zeros((2, part.assayed.shape[2]), dtype=bool)
        coverage = []
        for criterion in criteria:
            meets, assays = _meets(found, part, criterion)
            eligible |= meets
            for assay, assayed in assays.items():
                screened |= assayed
                coverage.append((criterion.gene, assay.replace("_", " "), assayed))
        gaps[part.cohort.name] = lacking = dict[str, list[str]]()
        for gene, assay, assayed in coverage:
            if not assayed.any() or (screened & ~assayed & part.kept(found.selection)).any():
                lacking.setdefault(assay + " in some patients" * bool(assayed.any()), []).append(gene)
        marks.append({"screened": screened, "eligible": eligible & screened})
    rows = found.tally(marks)
    gaps[TOTAL] = {f"{assay} ({n} of {len(gaps)} cohorts)": [] for assay, n in Counter(chain(*gaps.values())).items()}
    n, hits = rows["screened"].to_numpy(float), rows["eligible"].to_numpy(float)
    share, (low, high) = hits / np.where(n > 0, n, np.nan), exact_interval(hits, n)
    to_screen = {
        "to_screen": number_to_screen(enrolment, share),
        "to_screen_low": number_to_screen(enrolment, high),
        "to_screen_high": number_to_screen(enrolment, low),
        "to_screen_90": number_to_screen(enrolment, share, chance=CHANCE),
    }
    return rows.assign(
        eligible=rows["eligible"].astype("Int64").mask(n == 0),
        share=share,
        ci_low=low,
        ci_high=high,
        **{name: pd.array(values, dtype="Int64") for name, values in to_screen.items()},
        not_assayed=[_gap_words(gaps[name]) for name in rows["cohort"]],
    )


def _gap_words(lacking: dict[str, list[str]]) -> str:
    return "; ".join(
        f"{', '.join(dict.fromkeys(genes))} {assay}" if 0 < len(genes) < 4 else assay
        for assay, genes in lacking.items()
    )
