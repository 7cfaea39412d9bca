"""Writing to the store: a reader sees all of a folder or file, or none of it."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.stats.arrays import Numbers

ROWS_PER_GROUP = 4096

Contents = Mapping[str, pd.DataFrame | Numbers]


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=256)
def _checksum(path: Path, modified_ns: int, size: int) -> str:
    return checksum(path)


def cached_checksum(path: Path) -> str:
    return _checksum(path, (stat := path.stat()).st_mtime_ns, stat.st_size)


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_contents(folder: Path, contents: Contents) -> None:
    for name, content in contents.items():
        if isinstance(content, pd.DataFrame):
            content.to_parquet(folder / f"{name}.parquet", index=False, row_group_size=ROWS_PER_GROUP)
        else:
            np.save(folder / f"{name}.npy", np.ascontiguousarray(content), allow_pickle=False)


@contextmanager
def draft_folder(scratch: Path) -> Iterator[Path]:
    """A folder that disappears unless it is published."""
    draft = Path(tempfile.mkdtemp(dir=private_folder(scratch)))
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, target: Path) -> None:
    """Flush a finished file or folder to disk, and move it into place."""
    for path in draft.iterdir() if draft.is_dir() else [draft]:
        path.chmod(0o600)
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    private_folder(target.parent)
    draft.replace(target)


def publish_text(text: str, target: Path, scratch: Path) -> None:
    with draft_folder(scratch) as draft:
        (draft / target.name).write_text(text, encoding="utf-8")
        publish(draft / target.name, target)
