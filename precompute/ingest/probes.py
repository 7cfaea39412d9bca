"""Probe maps: GEO's platform tables, Xena's probe maps, or any table of a probe and its gene."""

import re
from pathlib import Path

from core.atlas.genes import gene_table
from core.errors import InputError
from precompute.ingest.heads import Head
from precompute.ingest.report import examples
from precompute.ingest.table import Table, read_table

PROBE_HEADINGS = ("id", "probe", "probe_id", "probe_set_id", "probeset_id", "probeset", "ilmnid", "id_ref")
SYMBOL_HEADINGS = (
    "gene_symbol",
    "symbol",
    "hugo_symbol",
    "genesymbol",
    "ucsc_refgene_name",
    "gene_assignment",
    "gene",
    "gene_name",
    "ilmn_gene",
)
ID_HEADINGS = ("entrez_gene_id", "gene_id", "entrez", "entrez_id", "entrezid", "ensembl_id", "ensembl_gene_id")

N_JUDGED = 2000

ProbeMap = dict[str, list[str]]


def _columns(head: Head) -> list[int]:
    probe, gene = head.find(*PROBE_HEADINGS) or 0, head.find(*SYMBOL_HEADINGS, *ID_HEADINGS)
    if gene is None or gene == probe:
        raise InputError(
            f"{head.source} names no genes: its columns are {examples(head.header, 12)}. "
            "Head the probes “probe” and their genes “gene”."
        )
    return [probe, gene]


def _genes(cell: str) -> list[str]:
    """Affymetrix's gene_assignment has "accession // symbol // …" for each transcript."""
    entries = [entry.split("//") for entry in cell.split("///")]
    names = [name for entry in entries for name in re.split(r"[,;]", entry[len(entry) > 1])]
    return sorted({name.strip() for name in names} - {"", ".", "---", "NA"})


def own_probe_map(table: Table) -> ProbeMap:
    """A matrix may have a column of genes beside its probes or row numbers."""
    column, probes = table.find(*SYMBOL_HEADINGS, "name"), table.text(0)
    if not column or table.find(*ID_HEADINGS) == 0 or len(set(probes)) < len(probes):
        return {}
    genes, known = [_genes(cell) for cell in table.text(column)], gene_table().candidates
    n_named = sum(not probe.isdecimal() and bool(known(probe)) for probe in probes[:N_JUDGED])
    n_mapped = sum(bool(found and known(found[0])) for found in genes[:N_JUDGED])
    return dict(zip(map(str.lower, probes), genes, strict=True)) if n_mapped > 2 * n_named else {}


def read_probe_maps(paths: list[Path]) -> ProbeMap:
    """Each probe's genes, by its name in lower case."""
    found: ProbeMap = {}
    for table in (read_table(path, select=_columns) for path in paths):
        for probe, cell in zip(table.text(0), table.text(1), strict=True):
            found[probe.lower()] = sorted({*found.get(probe.lower(), ()), *_genes(cell)})
    return found
