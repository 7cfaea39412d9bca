"""A user's spreadsheet as tab-separated text."""

import csv
import io
import zipfile
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from core.atlas.text_files import read_bytes, require_size
from core.errors import InputError

MAX_BYTES = 2_000_000_000
JUDGED_ROWS = 60


def spreadsheet_text(path: Path, *, only_sheet: bool = False) -> str:
    """The first sheet that holds a table, and not just a few lines of notes; or the `only_sheet` that is filled."""
    data = io.BytesIO(read_bytes(path))
    with suppress(zipfile.BadZipFile):  # the spreadsheet reader words that better
        require_size(path.name, sum(part.file_size for part in zipfile.ZipFile(data).infolist()), MAX_BYTES)
    data.seek(0)
    found: list[list[object]] = []
    try:
        workbook = CalamineWorkbook.from_filelike(data)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows: list[list[object]] = list(map(list, sheet.to_python(skip_empty_area=False)))
            if only_sheet and found and rows:
                raise InputError(f"{path.name} has more than one sheet. Save the one that you mean by itself.")
            is_table = sum(len(row) - row.count("") > 1 for row in rows[:JUDGED_ROWS]) > 1
            found = rows if rows and (is_table or len(found) < 2) else found
            if is_table and not only_sheet:
                break
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a spreadsheet ({error}).") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row] for row in found
    )
    return text.getvalue().replace("\r\n", "\n").replace("\r", "\n")
