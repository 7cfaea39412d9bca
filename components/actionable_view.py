"""The actionable table's rows, its provenance, and links out."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode

import pandas as pd
from dash import html

from components import numbers
from components.tables import Column, Row, table, text_column
from components.text import Content, joined, link
from core.atlas.actionable import APPROVALS_UP_TO, WRITTEN, ActionableTable
from core.atlas.evidence import LEVELS
from core.atlas.genes import gene_table
from core.methods.alteration_rules import split_phrases

MODEL_LABELLED = (
    f"The actionable table is model-labelled: a language model wrote it on {WRITTEN}, and no clinician has reviewed "
    f"it. “Approved” means by the US FDA for that alteration, up to {APPROVALS_UP_TO}. It goes by cancer type alone; "
    "most approvals also need advanced disease, a subtype or earlier treatment."
)


def provenance(source: ActionableTable) -> str:
    return "These rows are from your own panel." if source.own else MODEL_LABELLED


def outside(text: str, href: str) -> Content:
    return html.A(text, href=href, target="_blank", rel="noopener noreferrer")


def links_out(gene: str, variant: str = "") -> Content:
    entrez = getattr(gene_table().genes.get(gene), "entrez", "")
    trials = urlencode({"cond": "cancer", "term": f"{gene} {variant}".strip()})
    sites = {
        "CIViC": f"https://civicdb.org/links/entrez_id/{entrez}" if entrez else "https://civicdb.org",
        "OncoKB": f"https://www.oncokb.org/gene/{quote(gene, safe='')}",
        "ClinicalTrials.gov": f"https://clinicaltrials.gov/search?{trials}",
    }
    return html.P(["Check it at ", *joined(outside(*site) for site in sites.items()), "."], className="small-print")


def _drugs(row: Row) -> Content:
    names = joined((link("drug", drug) for drug in split_phrases(row["drugs"])), ", ")
    resisted = html.Strong("Resistance to: ") if "resistance" in row["matters"] else None
    return [resisted, row["drug_class"], ": " * bool(row["drug_class"] and names), *names]


def _cancers(row: Row) -> Content:
    other = "Investigational in " if "therapy" in row["matters"] else "In "
    lines: dict[str, Content] = {"approved_in": html.Strong("Approved in "), "studied_in": other}
    return [html.Div([words, row[field]]) for field, words in lines.items() if row[field]]


GENE_COLUMN = Column("Gene", lambda row: link("actionable", row["gene"]), "gene")
ENTRY_COLUMNS = (
    Column("Alterations that count", lambda row: row["alterations"] or "None"),
    text_column("Matters for", "matters"),
    Column("Drugs (examples)", _drugs),
    Column("Cancers", _cancers),
    Column("Note", lambda row: html.Small(row["note"])),
)


def tiered(rows: pd.DataFrame, columns: Sequence[Column]) -> list[Content]:
    """A table for each tier, so that no row can be taken for a closer match than it is."""
    return [
        html.Div([html.H3(str(title)) if title else None, table(same, columns)], className="tier")
        for title, same in rows.groupby("tier", sort=False)
    ]


def _finding(row: Row) -> Content:
    refuted = html.Strong("Does not support: ") if row["direction"].lower() == "does not support" else None
    together = f" ({row['interaction'].lower()})" * bool(row["interaction"])
    drugs = f": {row['therapies'].replace(',', ', ')}{together}" * bool(row["therapies"])
    return html.Details([html.Summary([refuted, row["significance"] or row["type"], drugs]), row["statement"]])


def _source(row: Row) -> Content:
    in_pubmed = row["source"].lower() == "pubmed" and row["citation_id"].isdecimal()
    paper = outside(row["citation"], f"https://pubmed.ncbi.nlm.nih.gov/{row['citation_id']}/") if in_pubmed else None
    item = outside(f"EID{row['id']}", f"https://civicdb.org/links/evidence_items/{quote(row['id'], safe='')}")
    return [paper or row["citation"], " · ", item, " (flagged for review)" * row["flagged"]]


EVIDENCE_COLUMNS = (
    Column("Profile", lambda row: row["profile"] + " (germline)" * ("germline" in row["origin"].lower()), "profile"),
    Column("Disease", lambda row: row["disease"], "disease"),
    Column("Level", lambda row: f"{row['level']}: {LEVELS[row['level']]}", "level"),
    Column("Finding", _finding),
    Column("Source", _source),
)


def share_column(heading: str, field: str, total: str, *, bounded: bool = False) -> Column:
    """In a `bounded` column, a row's `lower_bound` says that part of what counts was not assayed."""

    def cell(row: Row) -> str:
        if not row[total] or pd.isna(row[field]):
            return "not assayed"
        words = f"{numbers.count(row[field])} ({numbers.percent(row[field] / row[total])})"
        return words if not (bounded and row["lower_bound"]) else f"≥ {words}" if row[field] else "not fully assayed"

    return Column(heading, cell, field, numeric=True)
