"""Read the store's tables with the memory and time that dozens of cohorts allow."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from core.stats.arrays import Numbers

# Every cohort repeats much the same names, which need be in memory only once.
SHARED_NAMES = ("gene", "feature", "set", "patient")
TEXT_TYPES = (pa.string(), pa.large_string())


@lru_cache(maxsize=4)
def _interned(offsets: bytes, letters: bytes) -> Numbers:
    """By the column's bytes, as all the tables of a collection have the same tens of thousands of names."""
    names = pa.LargeStringArray.from_buffers(len(offsets) // 8 - 1, pa.py_buffer(offsets), pa.py_buffer(letters))
    return np.fromiter(map(sys.intern, names.to_numpy(zero_copy_only=False)), object, len(names))


def _names(column: pa.ChunkedArray) -> pd.Series:
    _, offsets, letters = pa.concat_arrays(column.cast(pa.large_string()).chunks).buffers()
    names = _interned(offsets.to_pybytes()[: 8 * (len(column) + 1)], letters.to_pybytes())
    return pd.Series(names, dtype=object)  # as `str`, each lookup would make every name anew


def read_table(path: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        stored = file.read(columns, use_threads=False)
    texts = [field.name for field in stored.schema if field.name in SHARED_NAMES and field.type in TEXT_TYPES]
    shared = [name for name in texts if len(stored) and not stored[name].null_count]
    table: pd.DataFrame = stored.drop_columns(shared).to_pandas(use_threads=False)
    for name in shared:
        table.insert(stored.column_names.index(name), name, _names(stored[name]).set_axis(table.index))
    return table


def rows_of_gene(path: Path, gene: str) -> pa.Table:
    """Quick if the table is sorted by gene."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        footer, column = file.metadata, file.schema_arrow.get_field_index("gene")
        ranges = [footer.row_group(group).column(column).statistics for group in range(footer.num_row_groups)]
        groups = [group for group, held in enumerate(ranges) if held and held.min <= gene <= held.max]
        rows = file.read_row_groups(groups, use_threads=False)
    return rows.filter(pc.equal(rows["gene"], gene)) if len(rows) else rows
