"""Every stored scan in one file, sorted by gene, so that a gene's profile is one read."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from core.atlas.files import ROWS_PER_GROUP, draft_folder, publish
from core.atlas.results import Result, all_results
from core.atlas.store import Store
from core.recipes.scan import Scan


def _path(store: Store) -> Path:
    return store.home / "results" / "gene_index.parquet"


def _open(store: Store) -> tuple[pq.ParquetFile | None, set[str]]:
    """The index and the results in it. A missing or damaged index only makes reading slower."""
    try:
        file = pq.ParquetFile(_path(store))
    except (OSError, pa.ArrowInvalid):
        return None, set()
    return file, set(file.schema_arrow.metadata[b"results"].decode().split())


def _labelled(table: pa.Table, result: Result) -> pa.Table:
    return table.append_column("result", pa.repeat(result.key, len(table))).replace_schema_metadata()


def update_index(store: Store) -> None:
    with store.lock("gene_index"):
        scans = [result for result in all_results(store, Scan.kind) if result.stored]
        if _open(store)[1] == {scan.key for scan in scans}:
            return
        if not scans:
            _path(store).unlink()
            return
        tables = [_labelled(pq.read_table(scan.path()), scan) for scan in scans]
        table = pa.concat_tables(tables, promote_options="permissive").sort_by("gene")
        table = table.replace_schema_metadata({"results": " ".join(scan.key for scan in scans)})
        with draft_folder(store.scratch) as draft:
            pq.write_table(table, draft / "index", row_group_size=4 * ROWS_PER_GROUP, write_statistics=["gene"])
            publish(draft / "index", _path(store))


def _gene_rows(file: pq.ParquetFile, gene: str) -> pa.Table:
    column = file.schema_arrow.get_field_index("gene")
    ranges = [file.metadata.row_group(group).column(column).statistics for group in range(file.num_row_groups)]
    groups = [group for group, held in enumerate(ranges) if held.min <= gene <= held.max]
    return file.read_row_groups(groups, use_threads=False).filter(pc.field("gene") == gene).replace_schema_metadata()


def gene_rows(store: Store, gene: str, scans: Sequence[Result]) -> pd.DataFrame:
    """The gene's rows of these stored scans, each with its `result` key."""
    index, indexed = _open(store)
    tables = [_gene_rows(index, gene)] if index else []
    tables += [_labelled(_gene_rows(pq.ParquetFile(s.path()), gene), s) for s in scans if s.key not in indexed]
    if not tables:
        return pd.DataFrame({"result": []})
    rows: pd.DataFrame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    return rows[rows["result"].isin([scan.key for scan in scans])]
