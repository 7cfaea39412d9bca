"""A mutation table's columns, and the lists of samples and genes that go with it."""

import re
from pathlib import Path

import pandas as pd

from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.report import Report, examples
from precompute.ingest.table import Table, key_of, read_table, table_text

GENE_HEADINGS = ("hugo_symbol", "gene", "gene_symbol", "symbol", "gene_name", "gene_refgene")
SAMPLE_HEADINGS = ("tumor_sample_barcode", "sample", "sample_id", "patient", "patient_id")
HEADINGS = {
    "gene": GENE_HEADINGS,
    "sample": SAMPLE_HEADINGS,
    "protein_change": ("hgvsp_short", "protein_change", "amino_acid_change", "aachange", "hgvsp"),
    "chromosome": ("chromosome", "chr", "chrom"),
    "start": ("start_position", "start", "pos"),
    "alternative": ("tumor_seq_allele2", "alt"),
    "filter": ("filter",),
}
CLASS_HEADINGS = ("variant_classification", "effect", "consequence", "exonicfunc_refgene")
STATUS_HEADINGS = ("mutation_status", "status", "mutated", "mutation", "result")
# The amplification flags describe the sample, not the call.
KEPT_FLAGS = {"", "pass", "wga", "native_wga_mix"}
ABSENT = r"wt|wild_?type|none|neg(ative)?|not_(detected|mutated)|absent|no|0|false"
VARIANT_CLASSES = {
    "Truncating": (
        r"nonsense|frame_?shift(?<!nonframeshift)|stop_?(gain|lost|loss|codon)|nonstop|trunc"
        r"|translation_start|start_(codon|lost)"
    ),
    "Splice site": r"splice_(site|acceptor|donor)|^splic(e|ing)$",
    "Missense": r"missense|non_?synonymous",
    "In frame": r"in_?frame_(del|ins)|^in_?frame$|nonframeshift",
    "Silent": (
        r"silent|synonymous|utr|intron|flank|igr|intergenic|stream|rna|splice_region|de_novo|non_?coding|retained"
        rf"|targeted_region|^({ABSENT})$"
    ),
}
MAX_CLASSES = 60


def variant_class(classification: str) -> str:
    key = key_of(classification)
    return next((name for name, pattern in VARIANT_CLASSES.items() if re.search(pattern, key)), "Other")


def _class_column(table: Table, used: set[int | None]) -> int | None:
    """By its heading, or else the column most of whose values are classes of mutation."""
    if (column := table.find(*CLASS_HEADINGS)) is not None:
        return column
    for column in (column for column in range(len(table.header)) if column not in used):
        values = set(table.text(column))
        worded = [value for value in values if not re.fullmatch(rf"|[\d_]+|{ABSENT}", key_of(value))]
        if (
            worded
            and len(values) <= MAX_CLASSES
            and 2 * sum(variant_class(v) != "Other" for v in worded) >= len(worded)
        ):
            return column
    return None


def read_calls(path: Path, report: Report) -> pd.DataFrame:
    """The columns of `HEADINGS`, with each row's `variant_class` and whether it `passed` the caller's filters."""
    table = read_table(path)
    found = {name: table.find(*headings) for name, headings in HEADINGS.items()}
    for name in ("gene", "sample"):
        if found[name] is None:
            raise InputError(
                f"{path.name} has no {name} column. Head it {' or '.join(HEADINGS[name][:2])}; "
                f"its columns are {examples(table.header, 12)}."
            )
    found["class"], found["status"] = _class_column(table, set(found.values())), table.find(*STATUS_HEADINGS)
    calls = pd.DataFrame({name: "" if column is None else table.series(column) for name, column in found.items()})
    calls = calls[calls["sample"] != ""].copy()

    classes = {name: variant_class(name) for name in calls["class"].unique()}
    if found["class"] is None:
        report.understood.append(f"{path.name}: no column gives the class of mutation, so none is taken as silent")
    if unusual := sorted(name for name, kind in classes.items() if name and kind == "Other"):
        report.understood.append(f"{path.name}: calls classed as {examples(unusual, 12)} count as non-silent")
    not_somatic = calls["status"].map(key_of).str.fullmatch(f"{ABSENT}|germline") | (calls["status"] == "-")
    # Some MAFs put "None" in Mutation_Status on every row, for "not stated".
    not_somatic &= calls["status"].str.lower() != "none"
    calls["variant_class"] = calls["class"].map(classes).mask(not_somatic, "Silent")
    flags = known_text(calls["filter"]).fillna("").str.lower()
    passing = {text: set(re.split(r"\s*[,;]\s*", text)) <= KEPT_FLAGS for text in flags.unique()}
    return calls.assign(passed=flags.map(passing).astype(bool))


def read_names(path: Path, headings: tuple[str, ...]) -> list[str]:
    """A name a line, after any heading or row number. A line that also says "no" is left out."""
    lines = [line for line in table_text(path).split("\n") if line.strip('\t ;,"') and not line.startswith("#")]
    rows = [[cell.strip(' "') for cell in re.split(r"[\t,;]", line)] for line in lines]
    if len(rows) > 1 and all(len(row) > 1 and row[0].isdigit() and row[1] for row in rows[1:]) and not rows[0][0]:
        rows = [row[1:] for row in rows[1:]]
    kept = [row[0] for row in rows if not any(key_of(cell) in ("no", "false", "0") for cell in row[1:2])]
    if not (names := [name for name in (rows[0] if len(rows) == 1 else kept) if name and key_of(name) not in headings]):
        raise InputError(f"{path.name} is empty.")
    return names
