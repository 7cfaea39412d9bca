"""Tables as CSV or TSV, at full precision, safe to open in a spreadsheet."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_float_dtype, is_numeric_dtype

# A spreadsheet may trim a cell, and may also split a line at a semicolon, a tab or a line break, whatever we chose.
FORMULA_START = re.compile(r"^(?=\s*[=+@-]|[\t\n])|(?<=[;\t\n])(?=[=+@-]| +=)")
SUSPECT = re.compile(r"[=+@;\t\r\n-]")


def as_text(cell: str) -> str:
    if not SUSPECT.search(cell):
        return cell
    # A spreadsheet takes a bare carriage return for a line break too.
    return FORMULA_START.sub("'", cell.replace("\r\n", "\n").replace("\r", "\n"))


def _guarded(cell: object) -> object:
    return as_text(cell) if isinstance(cell, str) else cell


def _spelled(numbers: pd.Series) -> pd.Series:
    """The shortest text that reads back as each number, several times as fast as pandas finds it."""
    text = pc.replace_substring_regex(pa.array(numbers).cast(pa.string()), r"^-?\d+$", r"\0.0")
    return pd.Series(text.to_numpy(zero_copy_only=False), numbers.index, object)


def delimited(table: pd.DataFrame, separator: str = ",", *, header: bool = True) -> str:
    safe = table.rename(columns=_guarded)
    for place, dtype in enumerate(table.dtypes):
        if is_float_dtype(dtype):
            safe.isetitem(place, _spelled(table.iloc[:, place]))
        elif not is_numeric_dtype(dtype):
            safe.isetitem(place, table.iloc[:, place].astype(object).map(_guarded))
    return safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n")
