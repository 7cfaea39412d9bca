"""A leaderboard submission: a table of split, patient and risk. It is only ever read as text and numbers."""

from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.text_files import require_size
from core.errors import InputError
from precompute.ingest.cells import to_numbers
from precompute.ingest.heads import key_of
from precompute.ingest.table import SUMMARY_ROW, read_table

MAX_BYTES, MAX_ROWS = 100_000_000, 2_000_000
COLUMNS = ("split", "patient", "risk")


def read_submission(path: Path) -> pd.DataFrame:
    """`COLUMNS`, and the `place` of each row in the file."""
    require_size(path.name, path.stat().st_size, MAX_BYTES)
    table = read_table(path, max_rows=MAX_ROWS)
    keys = [key_of(heading) for heading in table.header]
    if faulty := [name for name in COLUMNS if keys.count(name) != 1]:
        raise InputError(
            f"{path.name} needs exactly one column called “{faulty[0]}”. It has {', '.join(table.header[:8])[:200]}. "
            "Fill in the predictions.tsv of the downloaded data."
        )
    split, patient, risk = map(keys.index, COLUMNS)
    label = (table.series(split) + table.series(patient)).str.lower()
    table = table.rows(~label.str.fullmatch(SUMMARY_ROW))
    if not len(table.lines):
        raise InputError(f"{path.name} has a header but no predictions.")
    (splits,), (risks,) = (to_numbers(table, [column], coded=False)[0] for column in (split, risk))
    for column, bad, wanted in (
        (split, ~(np.abs(splits) < 1e9) | (splits != np.floor(splits)), "the number of a split"),
        (risk, ~np.isfinite(risks), "a number, and every test patient of every split needs one"),
    ):
        if bad.any():
            cell = table.text(column)[row := int(bad.argmax())]
            shown = f"“{cell[:40]}”" if cell else "an empty cell"
            raise InputError(f"{table.place(row, column)}: {shown} is not {wanted} (rows like it: {bad.sum():,}).")
    places = f"{path.name}, line " + pd.Series(table.lines).astype(str)
    return pd.DataFrame({"split": splits.astype(int), "patient": table.text(patient), "risk": risks, "place": places})
