"""A matrix layer, in either orientation."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.files import Contents
from core.atlas.genes import gene_table
from core.atlas.manifest import LayerRecord
from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest import units
from precompute.ingest.cells import to_numbers
from precompute.ingest.clinical import PATIENT_HEADINGS, SAMPLE_HEADINGS
from precompute.ingest.features import COUNTER_ROWS, name_features
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import Roster
from precompute.ingest.table import Table, key_of, read_table
from precompute.ingest.time_zero import named_as_later

ID_HEADINGS = ("entrez_gene_id", "entrez", "entrez_id", "locus_id")


def _numbers(table: Table, columns: list[int], id_column: int) -> tuple[list[int], Floats]:
    """The columns that hold numbers, and those numbers as columns × rows. Stray text among them is refused."""
    values, text = to_numbers(table, columns)
    text[:, np.array(table.text(id_column)) == table.header[id_column]] = False  # a repeated header
    numeric = np.isfinite(values).sum(axis=1) > 0
    if len(stray := np.argwhere(text & numeric[:, None])):
        column, row = columns[stray[0][0]], stray[0][1]
        raise InputError(
            f"{table.source}: “{table.text(column)[row]}” is not a number "
            f"(row {table.text(id_column)[row]}, column {table.header[column]})."
        )
    return [column for column, kept in zip(columns, numeric, strict=True) if kept], values[numeric]


def _name_column(table: Table, roster: Roster) -> int:
    """The first column, unless that holds data and the names stand elsewhere."""
    if (samples := table.find(*PATIENT_HEADINGS, *SAMPLE_HEADINGS)) and roster.share_known(table.text(samples)):
        return samples
    if roster.patient(table.header[0]) is None:
        return 0
    others = (column for column, heading in enumerate(table.header) if roster.patient(heading) is None)
    if (named := next((column for column in others if to_numbers(table, [column])[1].any()), None)) is None:
        raise InputError(f"{table.source} has no column of gene or feature names. Put one first.")
    return named


def _is_clinical(heading: str, roster: Roster) -> bool:
    """A sheet of patients may hold their follow-up beside their genes. HER2 in both tables is still a gene."""
    return key_of(heading) in roster.clinical_keys and (named_as_later(heading) or not gene_table().candidates(heading))


def _oriented(table: Table, roster: Roster, report: Report) -> tuple[list[str], list[str], Floats]:
    """Feature names, sample names, and features × samples."""
    if table.short_rows:
        raise InputError(
            f"{table.source} seems cut off or damaged: the rows {examples(table.short_rows)} have fewer cells than the "
            "header. Write a missing value as NA."
        )
    across = roster.share_known(table.header[1:])
    id_column = _name_column(table, roster)
    names = table.text(id_column)
    down = roster.share_known(names)
    if not across and not down:
        raise InputError(
            f"{table.source}: neither its columns ({examples(table.header[1:], 3)}) nor its rows "
            f"({examples(names, 3)}) are patients of the clinical table. Use the same ids in both files."
        )
    entrez = table.find(*ID_HEADINGS) if across >= down else None
    copied = [
        column
        for column, heading in enumerate(table.header)
        if down > across and column != id_column and _is_clinical(heading, roster)
    ]
    report.drop(table.source, [table.header[column] for column in copied], "columns of the clinical table")
    others = sorted(set(range(len(table.header))) - {id_column, entrez, *copied})
    columns, values = _numbers(table, others, id_column)
    report.drop(
        table.source, [table.header[column] for column in set(others) - set(columns)], "columns without numbers"
    )
    headings = [table.header[column] for column in columns]
    if down > across:
        return headings, names, values
    if entrez:
        names = [
            f"{name or '?'}|{number}" if number else name
            for name, number in zip(names, table.text(entrez), strict=True)
        ]
    return names, headings, values.T


def _by_patient(values: Floats, samples: list[str], chosen: dict[str, list[str]]) -> Floats:
    """A column a patient. A sample that the file lists twice is averaged."""
    places = defaultdict(list)
    for column, sample in enumerate(samples):
        places[sample].append(column)
    columns = [[column for sample in spellings for column in places[sample]] for spellings in chosen.values()]
    merged = values[:, [found[0] for found in columns]]
    for patient, found in enumerate(columns):
        if len(found) > 1:
            with np.errstate(invalid="ignore"):
                merged[:, patient] = np.nansum(values[:, found], axis=1) / (~np.isnan(values[:, found])).sum(axis=1)
    return merged


def read_matrix(
    layer: str, path: Path, roster: Roster, declared_unit: str | None, report: Report
) -> tuple[LayerRecord, Contents] | None:
    names, samples, values = _oriented(read_table(path), roster, report)
    source = path.name
    measured = ~np.isnan(values).all(axis=1) & np.array([not COUNTER_ROWS.fullmatch(name) for name in names], bool)
    report.drop(
        source, np.array(names, object)[~measured], "rows that are empty, totals, or counts of unassigned reads"
    )
    names, values = [name for name, kept in zip(names, measured, strict=True) if kept], values[measured]
    # A sample of nothing but zeros is a failed assay; among calls and ratios it is a quiet genome.
    failed = np.isnan(values).all(axis=0) | ((layer in ("expression", "mirna")) & ~np.nan_to_num(values).any(axis=0))
    report.drop(source, np.array(samples, object)[failed], "samples without any value")
    choice = roster.choose(np.array(samples, object)[~failed], source, report)
    if not choice.tumours:
        report.dropped.append(f"{source}: the whole file, which has no tumour of a patient in the cohort")
        return None

    n_tumours = len(choice.tumours)
    values = np.hstack([_by_patient(values, samples, choice.tumours), _by_patient(values, samples, choice.normals)])
    features = name_features(layer, names, values[:, :n_tumours], source, report)
    unit = units.unit_of(
        layer, values if layer in ("expression", "mirna") else values[features.index], declared_unit, source
    )
    values = units.analysed_values(values, unit)[features.index]
    tumours, normals = values[:, :n_tumours], values[:, n_tumours:]
    features["expressed"] = units.expressed(layer, tumours, unit)

    silent = int((~features["expressed"]).sum())
    report.understood.append(
        f"{layer}: {len(features):,} features × {n_tumours:,} tumours"
        + f" and {len(choice.normals):,} normals" * bool(choice.normals)
        + f"; unit {unit} ({'declared' if declared_unit else 'recognised'}), analysed as {units.SCALES[unit]}"
        + f"; {silent:,} barely expressed and not tested" * bool(silent)
    )
    return LayerRecord(unit, units.SCALES[unit], len(features), n_tumours, len(choice.normals)), {
        "features": features,
        "values": tumours,
        "patients": pd.DataFrame({"patient": list(choice.tumours)}),
        "normals": normals,
        "normal_patients": pd.DataFrame({"patient": pd.Series(list(choice.normals), dtype=object)}),
    }
