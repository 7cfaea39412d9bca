"""CIViC's evidence, where the user has added it."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from core.atlas.files import cached_checksum
from core.atlas.store import Store

LEVELS = {"A": "validated", "B": "clinical", "C": "case study", "D": "preclinical", "E": "inferential"}


def evidence_path(store: Store) -> Path:
    return store.home / "reference" / "evidence.parquet"


@lru_cache(maxsize=2)
def _load(path: Path, checksum: str) -> pd.DataFrame:
    return pd.read_parquet(path)


def evidence(store: Store) -> pd.DataFrame | None:
    """A row for each item and gene. `variant` is empty for a profile of several alterations."""
    return _load(path, cached_checksum(path)) if (path := evidence_path(store)).is_file() else None
