"""Leaderboard entries. They are the user's data: kept beside their cohort's manifest, and removed only with it."""

import json
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from core.atlas.cohort import Cohort
from core.atlas.files import draft_folder, publish
from core.atlas.store import Store
from core.errors import AnalysisError

FORMAT_VERSION = 1
MAX_ENTRIES, MAX_NAME = 500, 60
ABOUT = b"prognomap"


@dataclass(frozen=True)
class Entry:
    """`layer` is None on the board of the clinical variables."""

    path: Path
    name: str
    endpoint: str
    layer: str | None
    submitted: str

    @property
    def key(self) -> str:
        return self.path.stem.removeprefix("entry-")

    def predictions(self) -> pd.DataFrame:
        """`split`, `patient` and `risk`."""
        return pd.read_parquet(self.path)


def _path(cohort: Cohort, key: str) -> Path:
    return cohort.folder.parent / f"entry-{key}.parquet"


def _opened(path: Path) -> Entry:
    about = json.loads(pq.read_schema(path).metadata[ABOUT])
    if (version := about.pop("format")) > FORMAT_VERSION:
        raise AnalysisError(f"A leaderboard entry has format {version}, from a newer Prognomap. Upgrade to open it.")
    return Entry(path, **about)


def entries(cohort: Cohort) -> list[Entry]:
    found = map(_opened, cohort.folder.parent.glob(_path(cohort, "*").name))
    return sorted(found, key=lambda entry: (entry.submitted, entry.key))


def add_entry(cohort: Cohort, name: str, endpoint: str, layer: str | None, predictions: pd.DataFrame) -> Entry:
    """An earlier entry of the same name stays."""
    if len(entries(cohort)) >= MAX_ENTRIES:
        raise AnalysisError(f"{cohort.name} has {MAX_ENTRIES} entries, the limit. Remove some.")
    name, now = " ".join(name.split())[:MAX_NAME] or "Entry", datetime.now(UTC).isoformat(timespec="seconds")
    entry = Entry(_path(cohort, secrets.token_hex(8)), name, endpoint, layer, now)
    about = {field: value for field, value in asdict(entry).items() if field != "path"} | {"format": FORMAT_VERSION}
    table = pa.Table.from_pandas(predictions, preserve_index=False).replace_schema_metadata({ABOUT: json.dumps(about)})
    with draft_folder(Store(cohort.home).scratch) as draft:
        pq.write_table(table, draft / entry.path.name)
        publish(draft / entry.path.name, entry.path)
    return entry


def remove_entry(cohort: Cohort, key: str) -> None:
    if not re.fullmatch(r"[0-9a-f]{16}", key) or not _path(cohort, key).exists():
        raise AnalysisError(f"{cohort.name} has no entry “{key[:MAX_NAME]}”.")
    _path(cohort, key).unlink()
