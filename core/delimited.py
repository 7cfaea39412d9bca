"""Tables as CSV or TSV, at full precision, safe to open in a spreadsheet."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from core.stats.arrays import Numbers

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


def _spelled(numbers: Numbers) -> Numbers:
    """The shortest text that reads back as each number, several times as fast as pandas finds it."""
    text = pa.array(numbers.ravel(), from_pandas=True).cast(pa.string())
    return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0").to_numpy(zero_copy_only=False).reshape(numbers.shape)


def delimited(table: pd.DataFrame, separator: str = ",", *, header: bool = True) -> str:
    cells, kinds = np.empty(table.shape, object), np.array([str(dtype) for dtype in table.dtypes])
    for kind in set(kinds):
        block = table.iloc[:, places := np.flatnonzero(kinds == kind)]
        if kind.lower() in ("float32", "float64"):
            cells[:, places] = _spelled(block.to_numpy(kind.lower(), na_value=np.nan))
        elif is_numeric_dtype(block.dtypes.iloc[0]):
            cells[:, places] = block.to_numpy(object)
        else:
            cells[:, places] = np.frompyfunc(_guarded, 1, 1)(block.to_numpy(object))
    safe = pd.DataFrame(cells, columns=list(map(_guarded, table.columns)), dtype=object)
    return safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n")
