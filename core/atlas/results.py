"""Cached results. A result's folder is named by a hash of all that it depends on, and never changes."""

import json
import os
import pickle
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from core.atlas.files import ROWS_PER_GROUP, Contents, draft_folder, publish, write_contents
from core.atlas.parquet import read_table
from core.atlas.store import Store
from core.memory import worked_out_once
from core.stats.arrays import Numbers

RECORD = "result.json"


# Views across cancers read a small table of each; a view of one cohort reads a few large ones.
SMALL_TABLE_BYTES = 150_000
_small_table, _large_table = worked_out_once(maxsize=128)(read_table), worked_out_once(maxsize=4)(read_table)


def _stat(folder: str, name: str) -> os.stat_result:
    return os.stat(f"{folder}/{name}")  # noqa: PTH116 - a page asks for hundreds, and pathlib triples the time


@lru_cache(maxsize=4096)
def _record(folder: str, modified_ns: int, size: int) -> dict[str, Any]:
    return json.loads(Path(folder, RECORD).read_bytes())


@worked_out_once(maxsize=2048)
def _row(path: Path, number: int) -> dict[str, Any]:
    group, position = divmod(number, ROWS_PER_GROUP)
    with pq.ParquetFile(path, pre_buffer=False) as file:
        columns = [name for name in file.schema_arrow.names if name != "set"]  # the caller knows it, and it is slow
        return file.read_row_group(group, columns, use_threads=False).slice(position, 1).to_pylist()[0]


@dataclass(frozen=True)
class Result:
    store: Store
    key: str

    @property
    def folder(self) -> Path:
        return self.store.home / "results" / self.key

    @property
    def record(self) -> dict[str, Any] | None:
        """How the result was made; None if it is absent or a file is damaged."""
        folder = f"{self.store.home}/results/{self.key}"
        try:
            record = _record(folder, (file := _stat(folder, RECORD)).st_mtime_ns, file.st_size)
            whole = all(_stat(folder, name).st_size == size for name, size in record["sizes"].items())
        except OSError, ValueError:
            return None
        return record if whole else None

    @property
    def stored(self) -> bool:
        return self.record is not None

    def ensure(self, compute: Callable[[], Contents], about: object = None) -> Result:
        """Compute and store the result, unless it is there or another process gets there first."""
        if not self.stored:
            with self.store.lock(self.key):
                if not self.stored:
                    self._write(compute(), about)
        return self

    def _write(self, contents: Contents, about: object) -> None:
        with draft_folder(self.store.scratch) as draft:
            write_contents(draft, contents)
            sizes = {path.name: path.stat().st_size for path in draft.iterdir()}
            (draft / RECORD).write_text(json.dumps({"about": about, "sizes": sizes}), encoding="utf-8")
            self.delete()
            publish(draft, self.folder)

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def path(self, name: str = "table") -> Path:
        return self.folder / f"{name}.parquet"

    def table(self, name: str = "table") -> pd.DataFrame:
        """Shared between callers: copy it before changing it."""
        return (_small_table if (path := self.path(name)).stat().st_size < SMALL_TABLE_BYTES else _large_table)(path)

    def row(self, number: int, name: str = "table") -> dict[str, Any]:
        return dict(_row(self.path(name), number))

    def columns(self, *names: str) -> pd.DataFrame:
        """Part of the main table, or with no names all of it, for views that keep only what they make of it."""
        return read_table(self.path(), names or None)

    def array(self, name: str) -> Numbers:
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))


@dataclass
class Slot:
    """`task` is the thread's work on it, once a page has asked."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    contents: Any = None
    task: Future[Any] | None = None


_slots_lock = threading.Lock()


@lru_cache(maxsize=4096)
def _slot(home: Path, key: str) -> Slot:
    return Slot()


def _compact(content: pd.DataFrame | Numbers) -> bytes | Numbers:
    """A one-row table is a hundred small objects, and thousands of those would fragment a server's memory."""
    return pickle.dumps(content.copy()) if isinstance(content, pd.DataFrame) else content.copy()


@dataclass(frozen=True)
class HeldResult(Result):
    """A small result of one view, such as a pasted signature's. It stays in this process's memory for a while."""

    @cached_property
    def slot(self) -> Slot:
        with _slots_lock:
            return _slot(self.store.home, self.key)

    @property
    def stored(self) -> bool:
        return self.slot.contents is not None

    def ensure(self, compute: Callable[[], Contents], about: object = None) -> Result:
        with self.slot.lock:
            if not self.stored:
                self.slot.contents = {name: _compact(content) for name, content in compute().items()}
        return self

    def table(self, name: str = "table") -> pd.DataFrame:
        return pickle.loads(self.slot.contents[name])

    def row(self, number: int, name: str = "table") -> dict[str, Any]:
        table = self.table(name)
        return {
            column: None if pd.isna(value) else value.item() if hasattr(value, "item") else value
            for column, value in zip(table.columns, table.to_numpy(object)[number], strict=True)
        }

    def columns(self, *names: str) -> pd.DataFrame:
        return self.table()[list(names)] if names else self.table()

    def array(self, name: str) -> Numbers:
        return self.slot.contents[name]


def all_results(store: Store, kind: str = "*") -> list[Result]:
    return [Result(store, path.name) for path in sorted(store.home.glob(f"results/{kind}-*"))]
