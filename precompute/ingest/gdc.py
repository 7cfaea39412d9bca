"""GDC's count file for each sample, and the sample sheet that says whose each is."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from core.errors import InputError
from core.stats.parallel import Progress
from precompute.ingest.cells import to_numbers
from precompute.ingest.heads import Head
from precompute.ingest.report import Report, examples
from precompute.ingest.table import Table, read_table

COUNT_FILE = re.compile(r".*(star_gene_counts|star\.gene_counts|gene_counts)\.tsv(\.gz)?", re.IGNORECASE)
# Clinical exports put the part of the record before each heading, and Xena's copies put it after.
PARTS = "project|cases|demographic|diagnoses|samples|exposures"
RECORD_PART = re.compile(rf"^({PARTS})\.|\.({PARTS})$")
IDS = {"cases.submitter_id": "case_submitter_id", "submitter_id": "case_submitter_id", "submitter_id.samples": "sample"}
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _count_rows(path: Path) -> Table:
    sheet = read_table(path)
    for heading in ("file_name", "sample_id", "case_id"):
        if sheet.find(heading) is None:
            raise InputError(f"{path.name} is not a GDC sample sheet: it has no column “{heading}”.")
    return sheet.rows([bool(COUNT_FILE.fullmatch(name)) for name in _cells(sheet, "file_name")])


def _cells(sheet: Table, *headings: str) -> list[str]:
    """A file made from two portions of a sample lists everything twice, joined by commas."""
    column = sheet.find(*headings)
    return [""] * len(sheet.lines) if column is None else [cell.split(",")[0].strip() for cell in sheet.text(column)]


def sheet_samples(path: Path) -> Table:
    """Each sample's patient and type, to join to the clinical table."""
    sheet = _count_rows(path)
    kinds = zip(_cells(sheet, "sample_type", "tissue_type"), _cells(sheet, "tumor_descriptor"), strict=True)
    columns = {"patient": _cells(sheet, "case_id"), "sample": _cells(sheet, "sample_id")}
    return Table.of(path.name, columns | {"sample_type": [" ".join(kind).strip() for kind in kinds]})


def plain_headings(table: Table) -> Table:
    """A GDC clinical table has a row a treatment, and treatments come after time zero."""
    if "case_submitter_id" not in table.header and not any(map(RECORD_PART.search, table.header)):
        return table
    columns: dict[str, int] = {}
    for column, heading in enumerate(table.header):
        if not re.search(r"(?<!prior_)treatment|^therap", heading) and not UUID.fullmatch(
            table.columns[column][0].as_py()
        ):
            columns.setdefault(IDS.get(heading) or RECORD_PART.sub("", heading), column)
    return replace(table.select(list(columns.values())), header=list(columns))


def _count_columns(head: Head) -> list[int]:
    columns = [head.find("gene_id", "gene"), head.find("unstranded")]
    if None in columns:
        raise InputError(f"{head.source} is not a STAR count file: it lacks the column gene_id or unstranded.")
    return [column for column in columns if column is not None]


def read_counts(path: Path, files: Sequence[Path], report: Report, progress: Progress) -> Table:
    """Genes × samples, from the unstranded counts."""
    sheet, present = _count_rows(path), {file.name: file for file in files}
    listed = sorted(zip(_cells(sheet, "sample_id"), _cells(sheet, "file_name"), strict=True))
    report.drop(path.name, {name for _, name in listed} - set(present), "listed count files that are not here")
    report.drop(path.name, set(present) - {name for _, name in listed}, "count files that it does not list")
    chosen = {sample: name for sample, name in reversed(listed) if name in present}
    spare = [name for sample, name in listed if name in present and chosen[sample] != name]
    report.drop(path.name, spare, "further count files of samples that already have one")
    if not chosen:
        raise InputError(
            f"None of the count files that {path.name} lists is here ({examples((name for _, name in listed), 2)}). "
            "Add the folder or archive that came from GDC."
        )
    genes, columns = None, {}
    for sample, name in sorted(chosen.items()):
        table = read_table(present[name], select=_count_columns)
        genes = table.columns[0] if genes is None else genes
        (counts,), _ = to_numbers(table, [1])
        if not table.columns[0].equals(genes) or np.isnan(counts).any():
            raise InputError(
                f"{name} lists other genes than the first count file, or lacks counts. It may be cut off, or from "
                "another GDC release: download it again."
            )
        columns[sample] = counts
        progress(len(columns) / len(chosen))
    assert genes is not None
    return Table.of(f"the count files of {path.name}", {"gene_id": genes.to_pylist(), **columns})
