"""Part a file that holds every TCGA cancer into one for each, without holding it in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from core.errors import InputError
from core.stats.parallel import Progress
from precompute.ingest.heads import Head, read_head
from precompute.ingest.report import examples
from precompute.ingest.samples import BARCODE, patient_of
from precompute.ingest.table import Table, read_table, table_parts

BLOCK_CHARACTERS = 1 << 25


@dataclass(frozen=True)
class Parted:
    """The cohorts that got a file, and the samples of patients who are in no cohort."""

    cohorts: set[str]
    strays: set[str]


def cohort_of_patients(cdr: Path) -> dict[str, str]:
    table = read_table(cdr)
    patients, cancers = table.find("bcr_patient_barcode"), table.find("type")
    if patients is None or cancers is None:
        raise InputError(f"{cdr.name} lacks the column bcr_patient_barcode or type.")
    return dict(zip(map(patient_of, table.text(patients)), table.text(cancers), strict=True))


def _sample_column(head: Head, columns: Sequence[int]) -> int:
    """The place among `columns` of the first that holds barcodes."""
    for place, column in enumerate(columns):
        if any(map(BARCODE.fullmatch, head.cells(column))):
            return place
    raise InputError(f"{head.source} names no TCGA samples.")


def _append(file: BinaryIO, table: Table, *, quoted: bool) -> None:
    if not file.tell():
        file.write(("\t".join(table.header) + "\n").encode())
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter="\t", quoting_style="needed" if quoted else "none"
    )
    pyarrow.csv.write_csv(pa.table(table.columns, list(map(str, range(len(table.header))))), file, options)


def part_by_cohort(
    path: Path,
    columns: Sequence[int] | None,
    cohort_of: Mapping[str, str],
    targets: Mapping[str, Path],
    progress: Progress,
) -> Parted:
    """Samples may head the columns or name the rows. Of the latter kind of table, only `columns` are kept."""
    head, found, strays = read_head(path), defaultdict(list), set()
    for column, heading in enumerate(head.header):
        if BARCODE.fullmatch(heading):
            found[cohort_of.get(patient_of(heading), "")].append(column)
    across = {code: found[code] for code in targets if code in found}
    if found:
        columns, strays = (
            [0, *sorted(column for own in across.values() for column in own)],
            {head.header[i] for i in found[""]},
        )
    columns = columns or range(len(head.header))
    places, samples = (
        {column: place for place, column in enumerate(columns)},
        0 if found else _sample_column(head, columns),
    )

    files: dict[str, BinaryIO] = {}
    with ExitStack() as open_files:
        for table in table_parts(path, lambda _: columns, BLOCK_CHARACTERS, progress):
            if table.short_rows and path.suffix != ".xlsx":
                raise InputError(f"{path.name} is cut off or damaged at the row {examples(table.short_rows, 1)}.")
            parts = {code: table.select([0, *map(places.__getitem__, own)]) for code, own in across.items()}
            if not found:
                names = table.columns[samples].combine_chunks().dictionary_encode()
                codes = np.array([cohort_of.get(patient_of(name), "") for name in names.dictionary.to_pylist()], object)
                strays |= set(names.dictionary.filter(pa.array(codes == "", pa.bool_())).to_pylist())
                parts = {
                    code: table.rows((codes == code)[names.indices.to_numpy()]) for code in set(codes) & set(targets)
                }
            for code, part in parts.items():
                if code not in files:
                    files[code] = open_files.enter_context(targets[code].open("wb"))
                _append(files[code], part, quoted=not found)
    return Parted(set(files), strays)
