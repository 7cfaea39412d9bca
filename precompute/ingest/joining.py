"""Several clinical tables as one: patients beside samples, or survival beside phenotypes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.heads import key_of
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import PATIENT_HEADINGS, SAMPLE_HEADINGS, patient_of, sample_key
from precompute.ingest.table import Table
from precompute.ingest.time_zero import named_as_later

# Where a detailed column differs this often, the rows were paired wrongly.
MAX_DIFFERING_SHARE = 0.8
PATIENT, SAMPLE, ROW = "patient", "sample", "\0row"


def _frame(table: Table) -> pd.DataFrame:
    """The table's own `patient` and `sample` ids, where it has them, and the number of each row."""
    ids = {PATIENT: table.find(*PATIENT_HEADINGS), SAMPLE: table.find(*SAMPLE_HEADINGS)}
    found = {name: table.series(column) for name, column in ids.items() if column is not None}
    frame = pd.DataFrame(found or {PATIENT: table.series(0)})
    return frame.assign(**{ROW: frame.index})[(frame != "").any(axis=1)]


def _keys(ids: pd.Series, *, by_patient: bool) -> pd.Series:
    return (ids.map(patient_of) if by_patient else ids).map(sample_key)


def _paired(left: Table, right: Table) -> pd.DataFrame:
    """Rows are paired by the ids that the tables share most patients in; by sample if that does as well."""
    frames = _frame(left), _frame(right)
    pairings = [
        (_keys(frames[0][one], by_patient=by_patient), _keys(frames[1][other], by_patient=by_patient))
        for one, other, by_patient in (
            (SAMPLE, SAMPLE, False),
            *((a, b, True) for a in (PATIENT, SAMPLE) for b in (PATIENT, SAMPLE)),
        )
        if one in frames[0] and other in frames[1]
    ]
    one, other = max(pairings, key=lambda keys: keys[1].isin(keys[0]).sum())
    if not other.isin(one).any():
        raise InputError(
            f"{left.source} ({examples(one, 2)}) and {right.source} ({examples(other, 2)}) have no patient in common. "
            "Use the same ids in both, or leave one out."
        )
    if len(one) + one.map(other.value_counts()).sum() > 50 * (len(one) + len(other)):
        raise InputError(f"{left.source} and {right.source} both repeat their ids. Keep a row a patient or sample.")
    sides = [
        frame.reindex(columns=[PATIENT, SAMPLE, ROW]).assign(key=key)
        for frame, key in zip(frames, (one, other), strict=True)
    ]
    paired = sides[0].merge(sides[1], how="outer", on="key", suffixes=("", " 2"))
    ids = {name: [paired[name].astype(object), paired[f"{name} 2"].astype(object)] for name in (PATIENT, SAMPLE)}
    sample = ids[SAMPLE][1].where(ids[SAMPLE][1].notna(), ids[SAMPLE][0])
    patient = pd.Series([next(filter(pd.notna, row)) for row in zip(*ids[PATIENT], *ids[SAMPLE], strict=True)])
    return paired.assign(patient=patient, sample=sample.where(sample.notna(), ""))


def _differ(one: pd.Series, other: pd.Series) -> pd.Series:
    first, second = (known_text(cells).str.lower().str.replace(r"\.0+$", "", regex=True) for cells in (one, other))
    return first.notna() & second.notna() & (first != second)


def _is_counter(table: Table, column: int) -> bool:
    return table.text(column) in ([str(first + row) for row in range(len(table.lines))] for first in (0, 1))


def _shared_id(left: Table, right: Table, declared: str | None) -> str | None:
    """The heading to join by, where the usual ids are absent or only number the rows."""
    if declared and left.find(declared) is not None and right.find(declared) is not None:
        return declared
    ids = [(table, table.find(*PATIENT_HEADINGS, *SAMPLE_HEADINGS)) for table in (left, right)]
    if all(column is not None and not _is_counter(table, column) for table, column in ids):
        return None
    for column, heading in enumerate(left.header):
        twin, names = right.find(heading), set(left.text(column))
        if (
            heading
            and twin is not None
            and not named_as_later(heading)
            and not (_is_counter(left, column) and _is_counter(right, twin))
        ):
            others = set(right.text(twin))
            if (len(names) == len(left.lines) or len(others) == len(right.lines)) and 2 * len(names & others) > min(
                len(names), len(others)
            ):
                return heading
    return None


def _keyed_by(table: Table, heading: str) -> Table:
    key = table.find(heading) or 0
    rest = [
        i
        for i, name in enumerate(table.header)
        if i != key and key_of(name) not in PATIENT_HEADINGS and (named_as_later(name) or not _is_counter(table, i))
    ]
    return replace(keyed := table.select([key, *rest]), header=[PATIENT, *keyed.header[1:]])


def join_tables(left: Table, right: Table, declared_id: str | None, report: Report) -> Table:
    if (heading := _shared_id(left, right, declared_id)) is None:
        return _joined(left, right, report)
    joined = _joined(_keyed_by(left, heading), _keyed_by(right, heading), report)
    report.understood.append(f"{joined.source}: joined by “{heading}”")
    return replace(joined, header=[heading, *joined.header[1:]])


def _joined(left: Table, right: Table, report: Report) -> Table:
    """Every row of both is kept. Where both have a column, the first table's values stand."""
    paired = _paired(left, right)
    columns = {name: paired[name] for name in (PATIENT, SAMPLE) if (paired[name] != "").any()}
    headings: dict[str, str] = {}
    origins = {}
    for table, found in ((left, paired[ROW]), (right, paired[f"{ROW} 2"])):
        rows, own_ids = found.fillna(-1).to_numpy(int), {table.find(*PATIENT_HEADINGS), table.find(*SAMPLE_HEADINGS)}
        earlier = dict(headings)
        for column, heading in enumerate(table.header):
            if not heading or column in (own_ids - {None} or {0}) or key_of(heading) in (PATIENT, SAMPLE):
                continue
            cells = pd.Series(np.array([*table.text(column), ""], object)[rows])
            if (twin := earlier.get(key_of(heading))) is None:
                source, lines = table.origins.get(heading, (table.source, table.lines))
                columns[heading], origins[heading] = cells, (source, np.append(lines, 0)[rows])
                headings[key_of(heading)] = heading
                continue
            differing = set(paired[PATIENT][_differ(columns[twin], cells)])
            mispaired = len(differing) > MAX_DIFFERING_SHARE * len(paired) and 2 * cells.nunique() > len(cells)
            if mispaired or (differing and named_as_later(heading)):
                raise InputError(
                    f"{left.source} and {right.source} disagree on “{heading}” for {examples(sorted(differing))}. "
                    "Correct one of them, or leave it out."
                )
            report.drop(right.source, differing, f"values of “{heading}” that differ from those of {left.source}")
            columns[twin] = columns[twin].where(known_text(columns[twin]).notna(), cells)
    joined = Table.of(f"{left.source} + {right.source}", {name: cells.tolist() for name, cells in columns.items()})
    delimiter = ";" if ";" in (left.delimiter, right.delimiter) else "\t"
    return replace(joined, delimiter=delimiter, short_rows=left.short_rows + right.short_rows, origins=origins)
