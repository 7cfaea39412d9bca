"""What the actionable table and CIViC say about a gene, keeping the three tiers apart."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from core.atlas.actionable import TIER_TITLES, ActionableTable, Tier, gene_rule
from core.atlas.diseases import covers, is_related
from core.atlas.evidence import evidence
from core.atlas.store import Store
from core.errors import AnalysisError
from core.methods.alteration_rules import Rule, split_phrases

THIS_VARIANT, COMBINED, SOME = "This variant", "This variant with other alterations", "Some of these variants"
ANOTHER_CHANGE = TIER_TITLES[Tier.ANOTHER_CHANGE]
ANY_MUTATION = "Any mutation of this gene"
RELATIONS = ("", THIS_VARIANT, COMBINED, SOME, ANY_MUTATION, ANOTHER_CHANGE)
PLACES = ("in this cancer: approved therapy", "in this cancer: other evidence", "in another cancer")


def _relation(variant: Rule | None, rules: Sequence[Rule]) -> str:
    if variant is None:
        return ""
    if variant.lies_within(rules):
        return THIS_VARIANT
    return SOME if any(rule.lies_within([variant]) for rule in rules) else ANOTHER_CHANGE


def _ranked(rows: pd.DataFrame, relations: Sequence[str], places: Sequence[str]) -> pd.DataFrame:
    """Add each row's `relation` to the chosen variant and its `tier` in words, and put the closest first."""
    pairs = [
        (relation, place * (relation != ANOTHER_CHANGE)) for relation, place in zip(relations, places, strict=True)
    ]
    titles = [f"{relation} {place}".strip() for relation, place in pairs]
    ranks = [
        (RELATIONS.index(relation), "in this" not in place, place == PLACES[-1], place) for relation, place in pairs
    ]
    rows = rows.assign(relation=relations, tier=[title[:1].upper() + title[1:] for title in titles])
    return rows.iloc[sorted(range(len(rows)), key=ranks.__getitem__)]


def therapy_rows(table: ActionableTable, gene: str, variant: Rule | None = None, cancer: str = "") -> pd.DataFrame:
    entries = table.entries(gene)
    return _ranked(
        table.rows.iloc[[entry.number for entry in entries]],
        [_relation(variant, entry.rules) for entry in entries],
        [PLACES[entry.tier(cancer)] if cancer and entry.rules else "" for entry in entries],
    )


def _evidence_rules(gene: str, text: str) -> list[Rule]:
    """Evidence on any mutation of a gene is about no one variant, and nor is that on its expression."""
    rules = []
    for phrase in split_phrases(text):
        with suppress(AnalysisError):
            rules.append(gene_rule(gene, phrase))
    return [rule for rule in rules if rule.text != "mutation"]


def _evidence_relation(gene: str, text: str, variant: Rule | None) -> str:
    if variant and variant.assay == "mutations" and text.lower() == "mutation":
        return ANY_MUTATION
    return _relation(variant, _evidence_rules(gene, text) if variant else [])


def _evidence_place(disease: str, cancer: str) -> str:
    if disease.casefold() in ("", "cancer", "carcinoma"):
        return "in no one cancer"
    if covers([disease], cancer):
        return "in this cancer"
    return "in a subtype or relative of this cancer" if is_related(disease, cancer) else PLACES[-1]


def evidence_rows(store: Store, gene: str, variant: Rule | None = None, cancer: str = "") -> pd.DataFrame:
    """Of one gene, or with none named of all. The strongest level comes first within each tier."""
    if (rows := evidence(store)) is None:
        raise AnalysisError(
            "CIViC's evidence has not been added. Run “prognomap download --evidence” or “prognomap add evidence FILE”."
        )
    if (rows := rows[rows["gene"] == gene] if gene else rows).empty:
        raise AnalysisError(f"The CIViC file holds no evidence on {gene}.")
    related = {text: _evidence_relation(gene, text, variant) for text in set(rows["variant"])}
    placed = {name: _evidence_place(name, cancer) for name in set(rows["disease"])}
    relations = [
        COMBINED if combined and related[text] == THIS_VARIANT else related[text]
        for text, combined in zip(rows["variant"], rows["combined"], strict=True)
    ]
    return _ranked(rows, relations, [placed[name] * bool(cancer) for name in rows["disease"]])


def drug_rows(table: ActionableTable, drug: str) -> pd.DataFrame:
    return table.rows[[drug.strip().casefold() in split_phrases(names.casefold()) for names in table.rows["drugs"]]]
