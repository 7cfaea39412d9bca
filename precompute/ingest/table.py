"""Any table, as people really save them, read into columns of text."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from clevercsv import Detector
from python_calamine import CalamineError, CalamineWorkbook

from core.atlas.text_files import read_bytes, read_text
from core.errors import InputError

HEAD_ROWS = 60
SNIFFED_CHARACTERS = 20_000
MAX_COLUMNS = 100_000
NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
# Unusual spaces and full-width characters, as pasted from documents.
LOOKALIKE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000\uff01-\uff5e]")
SUMMARY_ROW = r"(grand )?totals?:?|sum|mean|average|median"


@dataclass(frozen=True)
class Table:
    """Cells are trimmed text; wholly empty rows, and empty columns without a heading, are gone.

    `short_rows` names the rows that had fewer cells than the header, and were filled up with empty ones.
    """

    source: str
    header: list[str]
    columns: list[pa.ChunkedArray]
    delimiter: str
    short_rows: list[str]

    def text(self, column: int) -> list[str]:
        cells: list[str] = self.columns[column].to_pylist()
        return cells

    def series(self, column: int) -> pd.Series:
        return pd.Series(self.text(column), dtype=object, name=self.header[column])

    def find(self, *names: str) -> int | None:
        """The first column with one of these names, in their order of preference."""
        keys = [key_of(heading) for heading in self.header]
        return next((keys.index(key_of(name)) for name in names if key_of(name) in keys), None)


def key_of(heading: str) -> str:
    """Letter case, spaces and punctuation in a heading make no difference."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def words_of(heading: str) -> list[str]:
    """A heading's lower-case words, also where only a capital or a digit parts them: OSstatus, LastVisit, PFS6."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z]{3})|(?<=[A-Za-z])(?=\d)", " ", heading)
    return key_of(parted).split("_")


def _spreadsheet_text(path: Path) -> str:
    """The first sheet that holds a table."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        sheets = (
            workbook.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in workbook.sheet_names
        )
        rows = next((rows for rows in sheets if len(rows) > 1), [])
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a spreadsheet ({error}).") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in rows
    )
    return text.getvalue()


def table_text(path: Path) -> str:
    text = _spreadsheet_text(path) if ".xlsx" in path.name.lower() else read_text(path)
    text = text if text.isascii() else LOOKALIKE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _delimiter(text: str) -> str:
    lines = [line for line in text[: 100 * SNIFFED_CHARACTERS].split("\n")[:HEAD_ROWS] if line.strip()]
    lines = [line for line in lines if not line.startswith("#")] or lines
    widest = max(map(len, lines))
    sample = "\n".join(lines[-max(3, SNIFFED_CHARACTERS // widest) :])
    dialect = Detector().detect(sample, delimiters=["\t", ";", ",", "|"])
    return (dialect.delimiter if dialect else "") or "\t"


def _find_header(head: list[list[str]]) -> int:
    """The first row that is about as full as the fullest: titles and comments above it are skipped."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    commented = [bool(row) and row[0].startswith("#") for row in head]
    full = [i for i, count in enumerate(filled) if count > max(filled) / 2]
    first = next((i for i in full if not commented[i]), full[0])
    holds_numbers = any(re.fullmatch(NUMBER, cell.strip()) for cell in head[first])
    return first - 1 if first - 1 in full and holds_numbers else first


def read_table(path: Path) -> Table:
    text = table_text(path)
    if not text.strip("\n\t ;,"):
        raise InputError(f"{path.name} is empty.")
    delimiter = _delimiter(text)
    lines = (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        head = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
        if not any(cell.strip() for row, _ in head for cell in row):
            raise InputError(f"{path.name} has no header in its first {HEAD_ROWS} lines.")
        at = _find_header([row for row, _ in head])
        header = [cell.strip() for cell in head[at][0]]
        header[0] = header[0].lstrip("# ")
        body = [row for row, _ in head[at + 1 :] if any(row)]
        if body and all(len(row) == len(header) + 1 for row in body) and any(row[-1].strip() for row in body):
            header.insert(0, "")  # R writes no heading over its row names
        if len(header) > MAX_COLUMNS:
            raise InputError(f"{path.name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")
        rows = text.split("\n", head[at][1])[-1] if body else ""
        columns, short_rows = _read_rows(path.name, rows, delimiter, len(header))
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{path.name} cannot be read as a table ({str(error)[:200]}).") from error
    used = [i for i, column in enumerate(columns) if header[i] or pc.any(pc.not_equal(column, "")).as_py()]
    if len(used) > 2 and _are_row_numbers(header[used[0]], *(columns[i].to_pylist() for i in used[:2])):
        used = used[1:]
    if len(used) == 1 and " " in header[used[0]]:
        raise InputError(f"{path.name} has only one column. Separate its columns with tabs, commas or semicolons.")
    return Table(path.name, [header[i] for i in used], [columns[i] for i in used], delimiter, short_rows)


def _are_row_numbers(heading: str, cells: list[str], following: list[str]) -> bool:
    """R and pandas save row numbers before the names. Taken for ids, they would mix up patients or genes."""
    if key_of(heading) not in ("", "unnamed_0", "x", "1", "row", "index") or not all(map(str.isdecimal, cells)):
        return False
    numbers, n_different = sorted(map(int, cells)), len(set(following))
    if all(map(str.isdecimal, following)):
        return n_different == len(cells) and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(cells) - 1
    return 2 * n_different > len(cells) > 2 * sum(bool(re.fullmatch(NUMBER, cell)) for cell in following)


def _read_rows(source: str, rows: str, delimiter: str, width: int) -> tuple[list[pa.ChunkedArray], list[str]]:
    if not rows.strip():
        raise InputError(f"{source} has a header but no rows.")
    names = [str(column) for column in range(width)]
    ragged: list[list[str]] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.startswith("#"):
            ragged.extend(csv.reader([row.text], delimiter=delimiter, skipinitialspace=True))
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(rows.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 25, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in rows, invalid_row_handler=set_aside),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    # Editors drop or add empty cells at the end of a row. A filled one means that values have shifted.
    if long := next((cells for cells in ragged if "".join(cells[width:]).strip()), None):
        raise InputError(f"{source}: the row “{long[0][:40]}” has {len(long)} cells, but the header has {width}.")
    if ragged:
        mended = zip(*((cells + [""] * width)[:width] for cells in ragged), strict=True)
        table = pa.concat_tables([table, pa.table(list(map(list, mended)), names=names)])
    short_rows = [cells[0] for cells in ragged if len(cells) < width and "".join(cells[1:]).strip()]
    return _without_empty_rows([pc.utf8_trim(column, ' \t\u200b"') for column in table.columns]), short_rows


def _without_empty_rows(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    filled = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        filled |= pc.not_equal(column, "").to_numpy()
        if filled.all():
            return columns
    return [column.filter(pa.array(filled)) for column in columns]
