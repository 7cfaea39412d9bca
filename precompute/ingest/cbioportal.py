"""A cBioPortal study: its meta files say what each data file holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from core.atlas.text_files import read_text
from core.errors import InputError
from precompute.ingest.table import Table

# By genetic_alteration_type or generic_assay_type, and datatype. Of several files for a role, the first kind is read.
ROLES = (
    ("clinical", r"CLINICAL/PATIENT_ATTRIBUTES"),
    ("clinical", r"CLINICAL/SAMPLE_ATTRIBUTES"),
    ("expression", r"MRNA_EXPRESSION/CONTINUOUS"),
    ("expression", r"MRNA_EXPRESSION/Z-SCORE"),
    ("mutations", r"MUTATION_EXTENDED/MAF"),
    ("copy_number", r"COPY_NUMBER_ALTERATION/(LOG2-VALUE|CONTINUOUS)"),
    ("copy_number_calls", r"COPY_NUMBER_ALTERATION/DISCRETE(_LONG)?"),
    ("arms", r"ARMLEVEL_CNA/.*"),
    ("protein", r"PROTEIN_LEVEL/(LOG2-VALUE|CONTINUOUS)"),
    ("protein", r"PROTEIN_LEVEL/Z-SCORE"),
    ("methylation", r"METHYLATION/.*"),
    ("fusions", r"STRUCTURAL_VARIANT/.*"),
    ("fusions", r"FUSION/.*"),
    ("sample_panels", r"GENE_PANEL_MATRIX/.*"),
)
CASE_LISTS = {"sequenced": "sequenced", "sv": "fusions_assayed", "cna": "copy_number_assayed"}
MAX_META_BYTES = 5_000_000
ARM_CALLS = {"gain": "1", "loss": "-1", "unchanged": "0"}


@dataclass(frozen=True)
class Study:
    """`profiles` has each data file's meta fields; `settings` is what the study says for cohort.toml."""

    roles: dict[Path, str] = field(default_factory=dict)
    profiles: dict[Path, dict[str, str]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def read_fields(path: Path) -> dict[str, str]:
    """The "key: value" lines of a meta file, a case list or a gene panel."""
    lines = (re.fullmatch(r'\s*"?(\w+)\s*:(.*)', line) for line in read_text(path).split("\n"))
    return {line[1].lower(): line[2].strip(' \t"') for line in lines if line}


def is_description(path: Path) -> bool:
    named = re.search(r"(^|_)meta[_.]|^cases?_|gene_panel_(?!matrix)", path.name.lower())
    return bool(named or path.parent.name == "case_lists") and path.stat().st_size < MAX_META_BYTES


def _role(meta: dict[str, str]) -> tuple[str, tuple[object, ...]] | None:
    """A data file's role, and its rank among the files for that role."""
    kind = f"{meta.get('generic_assay_type') or meta.get('genetic_alteration_type')}/{meta.get('datatype')}".upper()
    name = meta.get("stable_id", "").lower()
    for rank, (role, pattern) in enumerate(ROLES):
        if re.fullmatch(pattern, kind) and "normal" not in name.replace("normaliz", ""):
            role = "mirna" if role == "expression" and name.startswith("mirna") else role
            return role, (rank, "seq" not in name, "merge" not in name or role != "methylation", name)
    return None


def read_study(paths: Sequence[Path]) -> Study | None:
    if not any(re.search(r"(^|_)meta_(study|clinical)", path.name.lower()) for path in paths):
        return None
    fields = {path: read_fields(path) for path in paths if is_description(path) and path.suffix.lower() == ".txt"}
    studies = sorted(
        {
            meta["cancer_study_identifier"]
            for meta in fields.values()
            if "type_of_cancer" in meta and "cancer_study_identifier" in meta
        }
    )
    if not any("data_filename" in meta for meta in fields.values()):
        return None
    if len(studies) > 1:
        raise InputError(f"These files are from several studies ({', '.join(studies)}). Import one at a time.")
    study, present, ranked = Study(), {path.name: path for path in paths}, []
    for path, meta in fields.items():
        if "gene_list" in meta:
            study.roles[path] = "panel"
        elif "case_list_ids" in meta and (listed := CASE_LISTS.get(meta.get("stable_id", "").rpartition("_")[2])):
            study.roles[path] = listed
        elif "type_of_cancer" in meta and "cancer_study_identifier" in meta:
            paper = f", PubMed {meta['pmid']}" if meta.get("pmid") else ""
            citation = (
                f"{meta.get('citation') or meta.get('name') or studies[0]}{paper}; from cBioPortal ({studies[0]})"
            )
            study.settings.update(
                name=studies[0], title=meta.get("name"), citation=citation, cancer=meta["type_of_cancer"].upper()
            )
        elif (found := _role(meta)) and (name := Path(meta.get("data_filename", "")).name):
            if name not in present:
                raise InputError(f"{path.name} names {name}, which is not here. Add it, or remove {path.name}.")
            study.profiles[present[name]] = meta
            ranked.append((found[1], found[0], present[name]))
    for _, role, path in sorted(ranked):
        if role == "clinical" or role not in study.roles.values():
            study.roles[path] = role
    return study


def as_matrix(table: Table) -> Table:
    """Copy-number calls with a row a gene and sample, and arm calls in words, become ordinary matrices."""
    sample, value = table.find("sample_id"), table.find("value")
    if sample is not None and value is not None:
        calls = pd.DataFrame({"gene": table.text(0), "sample": table.text(sample), "value": table.text(value)})
        wide = calls.groupby(["gene", "sample"])["value"].first().unstack(fill_value="")
        return Table.of(
            table.source, {"gene": wide.index.tolist(), **{str(name): cells.tolist() for name, cells in wide.items()}}
        )
    if table.find("entity_stable_id") == 0 and any(
        cell.lower() in ARM_CALLS for cell in table.text(len(table.header) - 1)
    ):
        cells = ([ARM_CALLS.get(cell.lower(), cell) for cell in table.text(i)] for i in range(len(table.header)))
        return replace(table, columns=[pa.chunked_array([column]) for column in cells])
    return table
