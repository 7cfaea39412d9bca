"""The clinical table: who is in the cohort, their follow-up and their covariates."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.config import Config
from precompute.ingest.covariates import read_covariates
from precompute.ingest.endpoints import read_endpoints
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import BARCODE, patient_of
from precompute.ingest.table import SUMMARY_ROW, Table, key_of, read_table

PATIENT_HEADINGS = (
    "bcr_patient_barcode",
    "patient_id",
    "patientid",
    "patient",
    "case_submitter_id",
    "case_id",
    "subject_id",
)
SAMPLE_HEADINGS = ("sample_id", "sampleid", "sample", "sample_name", "tumor_sample_barcode", "geo_accession", "id")
TISSUE_HEADINGS = ("sample_type", "tissue_type", "tissue", "specimen_type", "type", "group", "condition")
TISSUES = (
    (r"normal|adjacent|healthy|non.?tumou?r|^n$", "11"),
    (r"metast|recur", "02"),
    (r"tumou?r|primary|cancer|^t$", "01"),
)
MAX_PATIENTS = 100_000


@dataclass(frozen=True)
class Clinical:
    """Both frames are indexed by sorted patient. `names` gives the patient for each patient or sample id.

    `sample_types` are TCGA's codes for the samples, where a column says which are tumours.
    """

    follow_up: pd.DataFrame
    covariates: pd.DataFrame
    names: dict[str, str]
    sample_types: dict[str, str]
    keys: frozenset[str]
    tcga: bool
    stated_cancer: str | None

    @property
    def endpoints(self) -> list[str]:
        return [column.removesuffix(".days") for column in self.follow_up.columns[::2]]


def _rows(table: Table, kept: pd.Series) -> Table:
    return replace(table, columns=[column.filter(pa.array(kept)) for column in table.columns])


def _id_column(table: Table, config: Config) -> int:
    if "patient" not in config.columns:
        return table.find(*PATIENT_HEADINGS, *SAMPLE_HEADINGS) or 0
    if (column := table.find(config.columns["patient"])) is None:
        raise InputError(f"{table.source} has no column “{config.columns['patient']}”.")
    return column


def _patient_rows(table: Table, id_column: int, report: Report) -> Table:
    """Leave out rows that are not patients, and TCGA's redacted patients."""
    ids = table.series(id_column)
    n_filled = sum(table.series(column) != "" for column in range(len(table.header)))
    repeated_header = ids == table.header[id_column]
    remarks = (n_filled == 1) | ids.str.fullmatch(SUMMARY_ROW, case=False)
    report.drop(table.source, ids[remarks], "rows that hold only a name or a remark, or sum up the others")
    unnamed = (ids == "") & ~remarks
    report.count(table.source, int(unnamed.sum()), "rows without a patient id")
    redacted = pd.Series(False, index=ids.index)
    if (redaction := table.find("redaction")) is not None:
        redacted = table.series(redaction).str.lower() == "redacted"
    report.drop(table.source, ids[redacted], "patients whom TCGA redacted")
    return _rows(table, ~(repeated_header | remarks | unnamed | redacted))


def _one_row_each(frame: pd.DataFrame, patients: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Merge a patient's rows; also say where they disagree."""
    grouped = frame.groupby(patients.rename("patient"), sort=True)
    return grouped.first(), grouped.nunique() > 1


def _usable_follow_up(follow_up: pd.DataFrame, source: str, report: Report) -> pd.DataFrame:
    for days, event in zip(follow_up.columns[::2], follow_up.columns[1::2], strict=True):
        endpoint = days.removesuffix(".days")
        missing, negative = follow_up[[days, event]].isna().any(axis=1), follow_up[days] < 0
        report.drop(source, follow_up.index[missing], f"patients left out of {endpoint} for a missing time or status")
        report.drop(
            source, follow_up.index[negative & ~missing], f"patients left out of {endpoint} for a negative time"
        )
        follow_up.loc[missing | negative, [days, event]] = np.nan
    return follow_up


def _sample_types(table: Table, sample_column: int) -> dict[str, str]:
    """A column counts if it calls some sample a tumour. A subtype called "Normal" is no such column."""
    for column in filter(None, map(table.find, TISSUE_HEADINGS)):
        cells = [cell.lower() for cell in table.text(column)]
        codes = [next((code for pattern, code in TISSUES if re.search(pattern, cell)), "") for cell in cells]
        if "01" in codes:
            return dict(zip(table.text(sample_column), codes, strict=True))
    return {}


def read_clinical(path: Path, config: Config, report: Report) -> Clinical:
    table = read_table(path)
    if len(table.columns[0]) > MAX_PATIENTS:
        raise InputError(f"{table.source} has {len(table.columns[0]):,} rows; the limit is {MAX_PATIENTS:,}.")
    if table.short_rows:
        report.understood.append(f"{table.source}: short rows end in missing values ({examples(table.short_rows)})")
    id_column = _id_column(table, config)
    table = _patient_rows(table, id_column, report)
    patients = table.series(id_column).map(patient_of)
    patients = patients.groupby(patients.str.casefold()).transform("min")  # p001 is P001
    if patients.empty:
        raise InputError(f"{table.source} lists no patients.")
    report.understood.append(f"patients: {patients.nunique():,}, named by “{table.header[id_column] or 'column 1'}”")

    by_row, endpoint_columns = read_endpoints(table, config, report)
    if id_column in endpoint_columns:
        raise InputError(f"{table.source} has no column of patient ids. Add one, headed “patient”.")
    follow_up, conflicts = _one_row_each(by_row, patients)
    if conflicts.any(axis=None):
        twice = examples(conflicts.index[conflicts.any(axis=1)])
        raise InputError(f"{table.source}: {twice} appear more than once with different follow-up. Keep one row each.")

    sample_column = table.find(*SAMPLE_HEADINGS)
    skipped = {id_column, *endpoint_columns, *([] if sample_column is None else [sample_column])}
    covariates, conflicts = _one_row_each(read_covariates(table, skipped, by_row, config, report), patients)
    report.drop(table.source, conflicts.index[conflicts.any(axis=1)], "patients' values that differ between their rows")
    covariates = covariates.mask(conflicts).reindex(follow_up.index)
    covariates = covariates.loc[:, covariates.nunique() > 1]
    report.understood.append(f"covariates: {', '.join(covariates.columns) or 'none'}")

    names = {} if sample_column is None else dict(zip(table.series(sample_column), patients, strict=True))
    names = {name: patient for name, patient in names.items() if name} | {patient: patient for patient in patients}
    type_column = table.find("type", "cancer_type_abbreviation", "cancer_type_acronym")
    cancers = [] if type_column is None else known_text(table.series(type_column)).dropna().str.upper().unique()
    return Clinical(
        _usable_follow_up(follow_up, table.source, report),
        covariates,
        names,
        _sample_types(table, id_column if sample_column is None else sample_column),
        frozenset(map(key_of, table.header)) - {""},
        tcga=all(BARCODE.fullmatch(patient) for patient in follow_up.index),
        stated_cancer=cancers[0] if len(cancers) == 1 else None,
    )
