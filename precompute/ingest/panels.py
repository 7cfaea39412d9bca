"""Which samples were sequenced, and for which genes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from core.errors import InputError
from core.stats.arrays import Bools
from precompute.ingest.calls import GENE_HEADINGS, SAMPLE_HEADINGS
from precompute.ingest.cbioportal import read_fields
from precompute.ingest.cells import known_text
from precompute.ingest.heads import key_of, table_blocks
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import BARCODE, Roster, patient_of, sample_key
from precompute.ingest.sources import Sources
from precompute.ingest.table import read_table

EXOME = ""
EXOME_NAMES = re.compile(r"w[xeg]s([/_]w[xeg]s)?|(whole.)?(exome|genome)|none", re.IGNORECASE)


def read_names(path: Path, headings: tuple[str, ...]) -> list[str]:
    """A name a line, after any heading or row number, or cBioPortal's list. A line that also says "no" is left out."""
    text = "".join(table_blocks(path))
    if listed := re.search(r"^(?:case_list_ids|gene_list)\s*:(.*)", text, re.MULTILINE):
        text = "\n".join(listed[1].split("\t") if "\t" in listed[1] else listed[1].split())
    lines = [line for line in text.split("\n") if line.strip('\t ;,"') and not line.startswith("#")]
    rows = [[cell.strip(' "') for cell in re.split(r"[\t,;]", line)] for line in lines]
    if len(rows) > 1 and all(len(row) > 1 and row[0].isdigit() and row[1] for row in rows[1:]) and not rows[0][0]:
        rows = [row[1:] for row in rows[1:]]
    kept = [row[0] for row in rows if not any(key_of(cell) in ("no", "false", "0") for cell in row[1:2])]
    if not (names := [name for name in (rows[0] if len(rows) == 1 else kept) if name and key_of(name) not in headings]):
        raise InputError(f"{path.name} is empty.")
    return names


def listed_tumours(path: Path, roster: Roster, report: Report) -> dict[str, list[str]]:
    names = read_names(path, (*SAMPLE_HEADINGS, "sequenced"))
    if not (tumours := roster.choose(names, path.name, report).tumours):
        raise InputError(f"{path.name} lists no patient of the clinical table. It holds {examples(names)}.")
    return tumours


@dataclass(frozen=True)
class Panels:
    """`of_patient` names each patient's panel, or is `EXOME`. `genes` has the panels whose lists are here."""

    of_patient: pd.Series
    genes: dict[str, set[str]]

    @property
    def names(self) -> list[str]:
        return sorted(set(self.of_patient) - {EXOME})


def _key(sample: str) -> str:
    """A TCGA sample is the same however much of its barcode is written."""
    barcode = BARCODE.fullmatch(sample)
    return f"{patient_of(sample)}-{barcode[3] or ''}" if barcode else sample_key(sample)


def _panel_lists(sources: Sources) -> dict[str, set[str]]:
    def name_of(path: Path) -> str:
        stated = None if ".xlsx" in path.name.lower() else read_fields(path).get("stable_id")
        return (stated or re.sub(r"^panel[_ -]|(\.[a-z]+2?)+$", "", path.name.lower())).upper()

    headings = (*GENE_HEADINGS, "panel")
    return {name_of(path): {name.upper() for name in read_names(path, headings)} for path in sources.all("panel")}


def _sample_panels(sources: Sources, role: str) -> dict[str, str] | None:
    if (path := sources.one("sample_panels")) is None:
        return None
    table = read_table(path)
    headings = [sources.profile(role).get("stable_id", role), *["panel", "gene_panel"] * (role == "mutations")]
    if (column := table.find(*headings)) is None:
        if role == "mutations" and not sources.study:
            raise InputError(f"{path.name} has no column “panel”. It has {examples(table.header, 12)}.")
        return None
    panels = known_text(table.series(column)).fillna(EXOME).str.upper()
    return dict(zip(table.text(table.find(*SAMPLE_HEADINGS) or 0), panels, strict=True))


def read_panels(sources: Sources, role: str, tumours: Mapping[str, Sequence[str]]) -> Panels:
    """The panel of each patient's tumour. One plain list of genes is the panel of everyone's mutations."""
    lists, by_sample = _panel_lists(sources), _sample_panels(sources, role)
    default = sources.profile(role).get("gene_panel", EXOME).upper()
    if by_sample is None and role == "mutations" and not default and lists:
        if len(lists) > 1:
            raise InputError(
                f"There are several gene panels ({examples(lists)}), but nothing says which sample had which. "
                "Add sample_panels.tsv, with the columns sample and panel."
            )
        default = next(iter(lists))
    by_key = {_key(sample): panel for sample, panel in (by_sample or {}).items()}
    named = {name: by_key.get(_key(found[0]), by_key.get(_key(name))) or default for name, found in tumours.items()}
    # In cBioPortal a sample without a panel is an exome, and lists are often absent. Elsewhere either is a slip.
    if by_key and not sources.study:
        for patient, panel in named.items():
            if panel not in lists and not EXOME_NAMES.fullmatch(panel):
                problem = f"the panel “{panel}”, which has no list," if panel else "no panel"
                raise InputError(
                    f"{sources.all('sample_panels')[0].name} gives {problem} for {patient}. Give each sample a panel "
                    "that is listed in panel_NAME.txt, or write “exome”."
                )
    return Panels(
        pd.Series({name: EXOME if EXOME_NAMES.fullmatch(panel) else panel for name, panel in named.items()}), lists
    )


def assayed(panels: Panels, genes: pd.Index, altered: Bools, source: str, report: Report) -> Bools:
    """Genes × patients. A panel whose list is missing is known to hold only the genes that it found altered."""
    covered = np.ones(altered.shape, dtype=bool)
    for name in panels.names:
        on_it = (panels.of_patient == name).to_numpy()
        listed = genes.isin(list(panels.genes[name])) if name in panels.genes else altered[:, on_it].any(axis=1)
        covered[:, on_it] = np.array(listed)[:, None]
    missing = [name for name in panels.names if name not in panels.genes]
    report.note(source, missing, "panels without a gene list, taken to hold only the genes that they found altered")
    return covered
