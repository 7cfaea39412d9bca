"""Mutation calls, and the three states that they imply: mutated, wild type and not assayed."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.files import Contents
from core.atlas.genes import gene_table
from core.atlas.manifest import LayerRecord
from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.features import BARE_IDENTIFIER, SPREADSHEET_DATE
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import Roster
from precompute.ingest.table import key_of, read_table, table_text

GENE_HEADINGS = ("hugo_symbol", "gene", "gene_symbol", "symbol", "gene_name")
SAMPLE_HEADINGS = ("tumor_sample_barcode", "sample", "sample_id", "patient", "patient_id")
HEADINGS = {
    "gene": GENE_HEADINGS,
    "sample": SAMPLE_HEADINGS,
    "classification": ("variant_classification", "effect", "consequence", "mutation_type"),
    "protein_change": ("hgvsp_short", "protein_change", "amino_acid_change", "aachange", "hgvsp"),
    "chromosome": ("chromosome", "chr", "chrom"),
    "start": ("start_position", "start", "pos"),
    "alternative": ("tumor_seq_allele2", "alt"),
    "filter": ("filter",),
}
# The amplification flags describe the sample, not the call.
KEPT_FLAGS = {"", ".", "pass", "wga", "native_wga_mix"}
VARIANT_CLASSES = (
    (
        "Truncating",
        r"nonsense|frame_?shift(?<!nonframeshift)|stop_?(gain|lost|loss)|nonstop|translation_start|start_(codon|lost)|stop_codon|trunc",
    ),
    ("Splice site", r"splice_(site|acceptor|donor)|^splic(e|ing)$"),
    ("Missense", r"missense|non_?synonymous"),
    ("In frame", r"in_?frame_(del|ins)|^in_?frame$|nonframeshift"),
    (
        "Silent",
        r"silent|synonymous|utr|intron|flank|igr|intergenic|stream|rna|splice_region|de_novo|non_?coding|retained|targeted_region|^(wt|wild_?type|none)$",
    ),
)


def _variant_class(classification: str) -> str:
    return next((name for name, pattern in VARIANT_CLASSES if re.search(pattern, key_of(classification))), "Other")


def _read_names(path: Path, headings: tuple[str, ...]) -> list[str]:
    """The first word of each line, without a heading."""
    lines = [line.strip() for line in table_text(path).split("\n") if line.strip('\t ;,"') and not line.startswith("#")]
    cells = [[cell.strip(' "') for cell in re.split(r"[\t,;]", line)] for line in lines]
    names = cells[0] if len(cells) == 1 else [row[0] for row in cells]
    if not (names := [name for name in names if name and key_of(name) not in headings]):
        raise InputError(f"{path.name} is empty.")
    return names


def _read_calls(path: Path) -> pd.DataFrame:
    table = read_table(path)
    found = {name: table.find(*headings) for name, headings in HEADINGS.items()}
    for name in ("gene", "sample"):
        if found[name] is None:
            raise InputError(
                f"{path.name} has no {name} column. Head it {' or '.join(HEADINGS[name][:2])}; "
                f"its columns are {examples(table.header, 12)}."
            )
    calls = pd.DataFrame({name: "" if column is None else table.series(column) for name, column in found.items()})
    return calls[calls["sample"] != ""]


def _symbol(name: str, chromosome: str) -> str | None:
    """The call's chromosome settles an ambiguous old symbol: MLL2 is KMT2D on 12, and KMT2B on 19."""
    table = gene_table()
    candidates, chromosome = table.candidates(name), chromosome.upper().removeprefix("CHR")
    if chromosome and not table.approved(name):
        chromosome = {"23": "X", "24": "Y"}.get(chromosome, chromosome)
        candidates = [gene for gene in candidates if table.genes[gene].chromosome in (chromosome, "", "-")]
    if len(candidates) == 1:
        return candidates[0]
    nameless = (
        name.lower() in ("", ".", "unknown") or BARE_IDENTIFIER.fullmatch(name) or SPREADSHEET_DATE.fullmatch(name)
    )
    return None if nameless else name.upper()


def _keep(calls: pd.DataFrame, kept: pd.Series, reason: str, source: str, report: Report) -> pd.DataFrame:
    if not kept.all():
        report.dropped.append(f"{source}: {(~kept).sum():,} calls {reason}")
    return calls[kept].copy()


def read_mutations(
    path: Path, sequenced: Path | None, panel: Path | None, roster: Roster, report: Report
) -> tuple[LayerRecord, Contents]:
    calls, source = _read_calls(path), path.name
    passing = {flags: set(re.split(r"\s*[,;]\s*", flags.lower())) <= KEPT_FLAGS for flags in calls["filter"].unique()}
    calls = _keep(calls, calls["filter"].map(passing).astype(bool), "that failed the caller's filters", source, report)

    # The roster is fixed before silent calls go: a patient with only those is wild type, not unknown.
    listed = _read_names(sequenced, (*SAMPLE_HEADINGS, "sequenced")) if sequenced else []
    called = roster.choose(calls["sample"].unique(), source, report).tumours
    patients = pd.Index(sorted({*called, *roster.choose(listed, sequenced.name if sequenced else "", report).tumours}))
    if not called:
        raise InputError(
            f"{source}: none of its samples ({examples(calls['sample'].unique(), 3)}) is a tumour of a patient "
            "in the clinical table. Use the same ids in both files."
        )
    calls["patient"] = calls["sample"].map({sample: patient for patient, found in called.items() for sample in found})
    calls = calls.dropna(subset="patient")

    classes = {name: _variant_class(name) for name in calls["classification"].unique()}
    if unusual := sorted(name for name, kind in classes.items() if name and kind == "Other"):
        report.understood.append(f"{source}: calls classed as {examples(unusual)} count as non-silent")
    calls["variant_class"] = calls["classification"].map(classes)
    calls = _keep(calls, calls["variant_class"] != "Silent", "that are silent or non-coding", source, report)
    places = list(zip(calls["gene"], calls["chromosome"], strict=True))
    symbols = {place: _symbol(*place) for place in set(places)}
    report.drop(source, {name for (name, _), symbol in symbols.items() if not symbol}, "names that are no gene's")
    calls = calls.assign(gene=pd.Series([symbols[place] for place in places], calls.index, object)).dropna(
        subset="gene"
    )

    genes = pd.Index(sorted(set(calls["gene"])))
    if panel:
        on_panel = {gene_table().resolve(name) for name in _read_names(panel, (*GENE_HEADINGS, "panel"))}
        written = {name.upper() for name in _read_names(panel, ())}
        genes = pd.Index(
            sorted(on_panel | {gene for (name, _), gene in symbols.items() if gene and name.upper() in written})
        )
        calls = _keep(calls, calls["gene"].isin(genes), "in genes outside the panel", source, report)
    if genes.empty:
        raise InputError(f"{source} holds no non-silent mutation in any gene.")

    calls["protein_change"] = known_text(calls["protein_change"]).fillna("").str.removeprefix("p.")
    calls["residue"] = calls["protein_change"].str.extract(r"^\D{0,4}(\d{1,6})")[0].astype(float)
    columns = ["gene", "patient", "variant_class", "protein_change", "residue", "chromosome", "start", "alternative"]
    calls = calls[columns].drop_duplicates().sort_values(columns)
    mutated = np.zeros((len(genes), len(patients)), np.int8)
    mutated[genes.get_indexer(calls["gene"]), patients.get_indexer(calls["patient"])] = 1

    report.understood.append(
        f"mutations: {len(calls):,} non-silent calls in {len(genes):,} {'panel ' * bool(panel)}genes; "
        f"{len(patients):,} patients sequenced ({'as listed' if sequenced else 'inferred from the calls'}), "
        "and the others are not assayed"
    )
    return LayerRecord("calls", "mutated 1, wild type 0", len(genes), len(patients), 0, panel=bool(panel)), {
        "features": pd.DataFrame({"feature": genes, "gene": genes, "expressed": True}),
        "values": mutated,
        "patients": pd.DataFrame({"patient": patients}),
        "calls": calls,
    }
