"""Name the rows of a matrix: one row a gene, and for other features the gene that they belong to."""

import re
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from core.atlas.date_symbols import is_date
from core.atlas.genes import gene_table, loose
from core.atlas.reference import reference_table
from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest.cells import MISSING
from precompute.ingest.probes import ProbeMap
from precompute.ingest.report import Report, examples
from precompute.ingest.table import SUMMARY_ROW

BARE_IDENTIFIER = re.compile(r"ENS[A-Z]*\d+(\.\d+)?(_PAR_Y)?|\d+|\?(\|\d+)?", re.IGNORECASE)
ARM = re.compile(r"(?:chr)?(?:\d+ \()?((?:\d\d?|X)[pq])(?:\)|_status)?", re.IGNORECASE)
MIN_ENTREZ_SHARE, MIN_JUDGED = 0.6, 50
COUNTER_ROWS = re.compile(f"__.*|N_(unmapped|multimapping|noFeature|ambiguous)|{SUMMARY_ROW}", re.IGNORECASE)
FIT_STATISTICS = re.compile(r"p.?value|correlation|rmse|absolute.score.*|aneuploidy.score", re.IGNORECASE)


def _require_gene_ids(candidates: dict[str, list[str]], source: str) -> None:
    """Some arrays number their probes. Taken for Entrez ids, a part of them would pass as the wrong genes."""
    numbers = [name for name in candidates if name.isdecimal()]
    if len(numbers) > max(MIN_JUDGED, len(candidates) / 2):
        known = sum(bool(candidates[name]) for name in numbers)
        if known < MIN_ENTREZ_SHARE * len(numbers) or max(map(int, numbers)) <= len(numbers) + 1:
            raise InputError(
                f"{source}: its rows are named by numbers ({examples(sorted(numbers), 3)}) that do not look like "
                "Entrez ids. Add a column of gene symbols, or a probe_map file with the columns probe and gene."
            )


def gene_names(names: list[str], source: str, report: Report) -> list[str | None]:
    """Each name's approved symbol; a symbol that we do not know stays, and a bare id or a date becomes None.

    An alias never displaces a gene that the file also lists under its approved symbol or id.
    """
    table = gene_table()
    candidates = {name: table.candidates(name) for name in set(names)}
    doubtful = {n for n in candidates if not table.approved(n) and (loose(n) in table.by_alias or table.behind_date(n))}
    certain = set(candidates) - doubtful
    _require_gene_ids(candidates, source)
    taken = {candidates[name][0] for name in certain if len(candidates[name]) == 1}
    resolved = {name: candidates[name][0] for name in certain if len(candidates[name]) == 1}
    for most in (1, None):  # aliases of one gene first: they can settle those of several
        aliases = [name for name in doubtful if name not in resolved and (most or not is_date(name))]
        free = {name: [gene for gene in candidates[name] if gene not in taken] for name in aliases}
        settled = {
            name: genes[0] for name, genes in free.items() if len(genes) == 1 and most in (None, len(candidates[name]))
        }
        resolved |= settled
        taken |= set(settled.values())

    unresolved = [name for name in candidates if name not in resolved]
    dates = {name for name in unresolved if is_date(name)}
    identifiers = {
        name for name in unresolved if BARE_IDENTIFIER.fullmatch(name) or re.fullmatch(MISSING, name.lower())
    }
    kept = {
        name: name.partition("|")[0].upper() for name in unresolved if name not in dates and name not in identifiers
    }
    kept = {name: name.upper() if symbol in taken else symbol for name, symbol in kept.items()}
    report.drop(source, dates, "gene symbols that a spreadsheet turned into dates")
    report.drop(source, identifiers - {""}, "ids that match no single gene")
    renamed = {name: f"{name} → {gene}" for name, gene in resolved.items() if name.partition("|")[0] != gene}
    restored = {name for name in renamed if is_date(name) and not table.by_identifier(name)}
    report.note(source, (renamed[name] for name in restored), "symbols restored from dates")
    report.note(
        source,
        (text for name, text in renamed.items() if name not in restored),
        "ids and old symbols resolved",
        shown=3,
    )
    report.note(source, kept, "unknown or ambiguous symbols kept as they are")
    return [resolved.get(name) or kept.get(name) for name in names]


def _squeezed(name: str) -> str:
    """An antibody without its phosphorylation site, punctuation, or the X that R puts before a digit."""
    return re.sub(r"^X(?=\d)|[\W_]", "", re.sub(r"[-_.]p[STY]\d.*|-[MRG]-[VCE]$", "", name).upper())


@cache
def _antibodies() -> dict[str, str]:
    return {_squeezed(name): gene for name, gene in reference_table("antibodies.tsv").itertuples(index=False)}


def _protein_genes(names: list[str]) -> list[str | None]:
    table = gene_table()
    if all("|" in name for name in names):  # cBioPortal writes GENE|antibody
        return [table.approved(name.partition("|")[0].partition(" ")[0]) for name in names]
    # PDK1 and TTF1 are other genes' approved symbols, so the antibody table serves only files of antibodies.
    if sum(_squeezed(name) in _antibodies() and not table.approved(name) for name in names) >= len(names) / 10:
        return [_antibodies().get(_squeezed(name)) or table.approved(_squeezed(name)) for name in names]
    return [found[0] if len(found := table.candidates(name)) == 1 else None for name in names]


def _mirna_gene(name: str) -> str | None:
    stem = re.sub(r"^HSA-|-[35]P$", "", name.upper().replace(".", "-"))
    symbol = re.sub(r"^MIR-|^(?=LET)", "MIR", stem).replace("LET-", "LET")
    return gene_table().approved(symbol) or gene_table().approved(re.sub(r"(?<=[A-Z])-(?=\d)", "", symbol))


def _through_probes(names: list[str], probes: ProbeMap, source: str, report: Report) -> list[str]:
    """A probe's gene; no name for a probe of several genes or of none."""
    table = gene_table()
    if 2 * sum(name.lower() in probes for name in names) < len(names):
        if probes and 10 * sum(bool(table.candidates(name)) for name in names) < len(names):
            raise InputError(
                f"{source}: its rows ({examples(names, 3)}) are neither genes nor in the probe map "
                f"({examples(probes, 3)}). Add the map of this platform."
            )
        return names
    genes = [probes.get(name.lower(), []) for name in names]
    genes = [found[:1] if len(set(map(table.resolve, found))) == 1 else found for found in genes]
    report.drop(source, (name for name, found in zip(names, genes, strict=True) if not found), "probes without a gene")
    report.drop(
        source, (name for name, found in zip(names, genes, strict=True) if found[1:]), "probes of several genes"
    )
    return [
        "" if len(found) != 1 else f"{found[0]}|{name}" if name.startswith("ENSG") else found[0]
        for name, found in zip(names, genes, strict=True)
    ]


def _owning_genes(layer: str, names: list[str], probes: ProbeMap) -> list[str | None]:
    if layer == "protein":
        return _protein_genes(names)
    if layer == "mirna":
        return [_mirna_gene(name) for name in names]
    if layer == "methylation":  # a gene, or a probe named after one
        candidates, listed = (
            gene_table().candidates,
            (probes.get(name.lower(), [name.partition("_")[0]]) for name in names),
        )
        found = [sorted({gene for name in written for gene in candidates(name)}) for written in listed]
        return [genes[0] if len(genes) == 1 else None for genes in found]
    return [None] * len(names)


def name_features(
    layer: str, names: list[str], values: Floats, probes: ProbeMap, source: str, report: Report
) -> pd.DataFrame:
    """`feature` and `gene`, sorted by feature and indexed by the row of `values` that is kept for it."""
    features: list[str | None] = [name or None for name in names]
    report.count(source, names.count(""), "rows without a name")
    if layer in ("expression", "copy_number"):
        features = gene_names(_through_probes(names, probes, source, report), source, report)
    elif layer in ("immune", "arms"):
        report.drop(source, filter(FIT_STATISTICS.fullmatch, names), "summary statistics that are not features")
        features = [None if FIT_STATISTICS.fullmatch(name) else name or None for name in names]
        features = [
            arm[1].lower().replace("x", "X") if (arm := ARM.fullmatch(name or "")) else name for name in features
        ]

    rows = defaultdict(list)
    for row, feature in enumerate(features):
        if feature:
            rows[feature].append(row)
    if not rows:
        raise InputError(f"{source}: none of its rows ({examples(names)}) names a human gene or other feature.")
    repeated = {feature: found for feature, found in rows.items() if len(found) > 1}
    report.drop(source, repeated, "features with several rows, of which the one with the highest mean is kept")
    for feature, found in repeated.items():
        rows[feature] = [max(found, key=lambda row: (np.nanmean(values[row]), names[row], values[row].tobytes()))]

    kept = sorted(rows)
    genes = [gene or feature for gene, feature in zip(_owning_genes(layer, kept, probes), kept, strict=True)]
    return pd.DataFrame({"feature": kept, "gene": genes}, index=[rows[feature][0] for feature in kept])
