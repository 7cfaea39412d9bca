"""Tables as CSV or TSV, at full precision, safe to open in a spreadsheet."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def delimited(table: pd.DataFrame, separator: str = ",", *, header: bool = True) -> str:
    text = {name: column.astype(object).map(_as_text) for name, column in table.items() if not is_numeric_dtype(column)}
    safe = table.assign(**{str(name): column for name, column in text.items()}).rename(columns=_as_text)
    return safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n")
