"""The clinical table: who is in the cohort, their follow-up and their covariates."""

import re
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from core.atlas.reference import TcgaCancer, tcga_cancers
from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.config import Config
from precompute.ingest.covariates import read_covariates
from precompute.ingest.endpoint_columns import require_column
from precompute.ingest.endpoints import read_endpoints
from precompute.ingest.heads import key_of
from precompute.ingest.joining import join_tables
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import (
    BARCODE,
    METASTASIS,
    NORMAL_TYPES,
    PATIENT_HEADINGS,
    PRIMARY_TYPES,
    SAMPLE_HEADINGS,
    Roster,
    patient_of,
)
from precompute.ingest.table import SUMMARY_ROW, Table
from precompute.ingest.tissues import PRIMARY, sample_types

MAX_PATIENTS, MIN_NEGATIVE = 100_000, 3
SAMPLE_CHOICES = ("primary tumours", "metastases too")


@dataclass(frozen=True)
class Clinical:
    """Both frames are indexed by sorted patient. `start` heads the dates of time zero, if times are dates."""

    follow_up: pd.DataFrame
    covariates: pd.DataFrame
    roster: Roster
    tcga: bool
    tcga_cancer: TcgaCancer | None
    start: str

    @property
    def endpoints(self) -> list[str]:
        return [column.removesuffix(".days") for column in self.follow_up.columns[::2]]


def _id_column(table: Table, config: Config, report: Report) -> int:
    declared = config.columns.get("patient")
    column = (
        require_column(table, declared)
        if declared
        else table.find(*PATIENT_HEADINGS, "geo_accession", *SAMPLE_HEADINGS)
    ) or 0
    report.offer(["columns", "patient"], "Patient id", table.header, table.header[column])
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
    return table.rows(~(repeated_header | remarks | unnamed | redacted))


def _one_row_each(frame: pd.DataFrame, patients: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Merge a patient's rows; also say where they disagree."""
    grouped = frame.groupby(patients.rename("patient"), sort=True)
    return grouped.first(), grouped.nunique() > 1


def _usable_follow_up(follow_up: pd.DataFrame, source: str, report: Report) -> pd.DataFrame:
    for days, event in zip(follow_up.columns[::2], follow_up.columns[1::2], strict=True):
        endpoint = days.removesuffix(".days")
        missing, negative = follow_up[[days, event]].isna().any(axis=1), follow_up[days] < 0
        if negative.sum() > max(MIN_NEGATIVE, len(negative) / 5):
            raise InputError(
                f"{source}: {negative.sum():,} patients have a negative {endpoint} time "
                f"({examples(follow_up.index[negative])}). "
                "Check its columns, and for dates, their order of day, month and year."
            )
        report.drop(source, follow_up.index[missing], f"patients left out of {endpoint} for a missing time or status")
        report.drop(
            source, follow_up.index[negative & ~missing], f"patients left out of {endpoint} for a negative time"
        )
        follow_up.loc[missing | negative, [days, event]] = np.nan
    return follow_up


def _tcga_cancer(table: Table, config: Config, names: tuple[str, ...]) -> TcgaCancer | None:
    column = table.find("type", "cancer_type_abbreviation", "cancer_type_acronym", "project_id")
    stated = [] if column is None else known_text(table.series(column)).dropna().str.upper().unique()
    codes = (config.cancer or "", *(stated if len(stated) == 1 else ()), *names)
    found = (tcga_cancers().get(re.sub(r"^TCGA[-_]?|[-_]TCGA.*", "", code.upper())) for code in codes)
    return next(filter(None, found), None)


def _roster(
    table: Table,
    patients: pd.Series,
    samples: pd.Series,
    types: dict[str, str],
    cancer: TcgaCancer | None,
    config: Config,
    report: Report,
) -> Roster:
    """Metastases stand in for primary tumours in TCGA's melanomas, and in a study that has nothing else."""
    has_metastases, melanoma = METASTASIS in types.values(), cancer is not None and cancer.code == "SKCM"
    only_metastases = has_metastases and not {code for sample, code in types.items() if sample} & set(PRIMARY_TYPES)
    used = config.samples or SAMPLE_CHOICES[melanoma or only_metastases]
    if has_metastases or melanoma or config.samples:
        report.offer(["samples"], "Samples to use", SAMPLE_CHOICES, used)
        report.understood.append(f"samples: {used}")
    names = {name: patient for name, patient in zip(samples, patients, strict=True) if name}
    if (accessions := table.find("geo_accession")) is not None:  # a GEO sample has two names
        aliases = dict(zip(table.text(accessions), samples, strict=True))
        names |= {alias: names[name] for alias, name in aliases.items() if alias and name}
        types |= {alias: types[name] for alias, name in aliases.items() if name in types}
    keys = frozenset(map(key_of, table.header)) - {""}
    return Roster(names | {name: name for name in patients}, types, keys, metastases_count=used == SAMPLE_CHOICES[1])


def _require_one_outcome(table: Table, by_row: pd.DataFrame, patients: pd.Series, used: set[int]) -> pd.DataFrame:
    follow_up, conflicts = _one_row_each(by_row, patients)
    if len(twice := conflicts.index[conflicts.any(axis=1)]):
        lines = table.origins.get(table.header[min(used)], (table.source, table.lines))[1][patients == twice[0]]
        where = f", lines {examples(map(str, dict.fromkeys(lines)))}" * bool(lines.any())
        raise InputError(
            f"{table.source}{where}: {examples(twice)} appear more than once with different follow-up. "
            "Keep one row each."
        )
    return follow_up


def read_clinical(
    tables: list[Table], cohort_names: tuple[str, ...], config: Config, report: Report, *, of_tumours: bool
) -> Clinical:
    """One of `cohort_names` may be the TCGA code of the cancer. A table `of_tumours` lists no normal sample."""
    table = reduce(lambda left, right: join_tables(left, right, config.columns.get("patient"), report), tables)
    if table.short_rows:
        report.understood.append(f"{table.source}: short rows end in missing values ({examples(table.short_rows)})")
    id_column = _id_column(table, config, report)
    table = _patient_rows(table, id_column, report)
    patients = table.series(id_column).map(patient_of)
    patients = patients.groupby(patients.str.casefold()).transform("min")  # p001 is P001
    if patients.empty:
        raise InputError(f"{table.source} lists no patients.")
    report.understood.append(f"patients: {patients.nunique():,}, named by “{table.header[id_column] or 'column 1'}”")

    tcga = all(BARCODE.fullmatch(patient) for patient in patients)
    cancer = _tcga_cancer(table, config, cohort_names) if tcga else None
    sample_column = id_column if (found := table.find(*SAMPLE_HEADINGS)) is None else found
    samples = table.series(sample_column)
    types = {} if tcga else sample_types(table, samples, patients, config, report)
    types = types or (dict.fromkeys(samples, PRIMARY) if of_tumours else {})
    roster = _roster(table, patients, samples, types, cancer, config, report)

    endpoints = read_endpoints(table, patients, config, report)
    if id_column in endpoints.used:
        raise InputError(f"{table.source} has no column of patient ids. Add one, headed “patient”.")
    follow_up = _require_one_outcome(table, endpoints.follow_up, patients, endpoints.used)
    if not tcga and table.find(*PATIENT_HEADINGS) is None:
        # GEO lists a normal sample as a row of its own, with a copy of its patient's follow-up.
        normals = [name for name in follow_up.index if roster.sample_type(name) in NORMAL_TYPES]
        report.drop(table.source, normals, "rows of normal tissue, left out of every endpoint")
        follow_up.loc[normals] = np.nan

    by_row = read_covariates(table, {id_column, sample_column, *endpoints.used}, endpoints.follow_up, config, report)
    # Purity and the like belong to a sample, so the rows of the tumour that is analysed come first.
    ranks = samples.map(roster.rank)
    preferred = ranks == ranks.groupby(patients).transform("min")
    covariates, conflicts = _one_row_each(by_row[preferred], patients[preferred])
    report.drop(table.source, conflicts.index[conflicts.any(axis=1)], "patients' values that differ between their rows")
    covariates = covariates.mask(conflicts).reindex(follow_up.index)
    covariates = covariates.loc[:, covariates.nunique() > 1]
    report.understood.append(f"covariates: {', '.join(covariates.columns) or 'none'}")
    return Clinical(
        _usable_follow_up(follow_up, table.source, report), covariates, roster, tcga, cancer, endpoints.start
    )
