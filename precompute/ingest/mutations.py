"""Mutation calls, and the three states that they imply: mutated, wild type and not assayed."""

from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.files import Contents
from core.atlas.genes import gene_table
from core.atlas.manifest import LayerRecord
from core.errors import InputError
from precompute.ingest.calls import GENE_HEADINGS, SAMPLE_HEADINGS, read_calls, read_names
from precompute.ingest.cells import known_text
from precompute.ingest.features import BARE_IDENTIFIER, SPREADSHEET_DATE
from precompute.ingest.report import Report, examples
from precompute.ingest.samples import Roster


def _symbol(name: str, chromosome: str) -> str | None:
    """The call's chromosome settles an ambiguous old symbol: MLL2 is KMT2D on 12, and KMT2B on 19."""
    table = gene_table()
    candidates, chromosome = table.candidates(name), chromosome.upper().removeprefix("CHR")
    if chromosome and not table.approved(name):
        chromosome = {"23": "X", "24": "Y"}.get(chromosome, chromosome)
        candidates = [gene for gene in candidates if table.genes[gene].chromosome in (chromosome, "", "-")]
    if len(candidates) == 1:
        return candidates[0]
    nameless = (
        name.lower() in ("", ".", "unknown") or BARE_IDENTIFIER.fullmatch(name) or SPREADSHEET_DATE.fullmatch(name)
    )
    return None if nameless else name.upper()


def _keep(calls: pd.DataFrame, kept: pd.Series, reason: str, source: str, report: Report) -> pd.DataFrame:
    report.count(source, int((~kept).sum()), f"calls {reason}")
    return calls[kept].copy()


def _listed_patients(path: Path, roster: Roster, report: Report) -> list[str]:
    names = read_names(path, (*SAMPLE_HEADINGS, "sequenced"))
    if not (patients := list(roster.choose(names, path.name, report).tumours)):
        raise InputError(f"{path.name} lists no patient of the clinical table. It holds {examples(names)}.")
    return patients


def read_mutations(
    path: Path, sequenced: Path | None, panel: Path | None, roster: Roster, report: Report
) -> tuple[LayerRecord, Contents]:
    calls, source = read_calls(path, report), path.name
    calls = _keep(calls, calls["passed"], "that failed the caller's filters", source, report)

    # The roster is fixed before silent calls go: a patient with only those is wild type, not unknown.
    called = roster.choose(calls["sample"].unique(), source, report).tumours
    patients = pd.Index(sorted({*called, *(_listed_patients(sequenced, roster, report) if sequenced else ())}))
    if not called:
        raise InputError(
            f"{source}: none of its samples ({examples(calls['sample'].unique(), 3)}) is a tumour of a patient "
            "in the clinical table. Use the same ids in both files."
        )
    calls["patient"] = calls["sample"].map({sample: patient for patient, found in called.items() for sample in found})
    calls = calls.dropna(subset="patient")

    calls = _keep(
        calls, calls["variant_class"] != "Silent", "that are silent, non-coding, germline or wild type", source, report
    )
    places = list(zip(calls["gene"], calls["chromosome"], strict=True))
    symbols = {place: _symbol(*place) for place in set(places)}
    report.drop(source, {name for (name, _), symbol in symbols.items() if not symbol}, "names that are no gene's")
    calls = calls.assign(gene=pd.Series([symbols[place] for place in places], calls.index, object)).dropna(
        subset="gene"
    )

    genes = pd.Index(sorted(set(calls["gene"])))
    if panel:
        written = {name.upper() for name in read_names(panel, (*GENE_HEADINGS, "panel"))}
        as_called = {gene for (name, _), gene in symbols.items() if gene and name.upper() in written}
        genes = pd.Index(sorted(as_called | {gene_table().resolve(name) for name in written}))
        if len(calls) and not calls["gene"].isin(genes).any():
            raise InputError(f"{panel.name} lists none of the genes in {source}. It holds {examples(sorted(written))}.")
        calls = _keep(calls, calls["gene"].isin(genes), "in genes outside the panel", source, report)
    if genes.empty:
        raise InputError(f"{source} holds no non-silent mutation in any gene.")

    calls["protein_change"] = known_text(calls["protein_change"]).fillna("").str.removeprefix("p.")
    calls["residue"] = calls["protein_change"].str.extract(r"^\D{0,4}(\d{1,6})")[0].astype(float)
    columns = ["gene", "patient", "variant_class", "protein_change", "residue", "chromosome", "start", "alternative"]
    calls = calls[columns].drop_duplicates().sort_values(columns)
    mutated = np.zeros((len(genes), len(patients)), np.int8)
    mutated[genes.get_indexer(calls["gene"]), patients.get_indexer(calls["patient"])] = 1

    report.understood.append(
        f"mutations: {len(calls):,} non-silent calls in {len(genes):,} {'panel ' * bool(panel)}genes; "
        f"{len(patients):,} patients sequenced ({'as listed' if sequenced else 'inferred from the calls'}), "
        "and the others are not assayed"
    )
    return LayerRecord("calls", "mutated 1, wild type 0", len(genes), len(patients), 0, panel=bool(panel)), {
        "features": pd.DataFrame({"feature": genes, "gene": genes, "expressed": True}),
        "values": mutated,
        "patients": pd.DataFrame({"patient": patients}),
        "calls": calls,
    }
