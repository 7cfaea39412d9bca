"""Name the rows of a matrix: one row a gene, and for other features the gene that they belong to."""

import re
from collections import defaultdict
from functools import cache

import numpy as np
import pandas as pd

from core.atlas.genes import gene_table
from core.atlas.reference import reference_table
from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest.report import Report, examples
from precompute.ingest.table import SUMMARY_ROW

BARE_IDENTIFIER = re.compile(r"ENS[A-Z]*\d+(\.\d+)?(_PAR_Y)?|\d+|\?(\|\d+)?", re.IGNORECASE)
SPREADSHEET_DATE = re.compile(
    r"\d{1,2}[-. ](jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*([- ]\d+)?|(mar|sep|dec)-\d\d"
    r"|\d{4}-\d\d-\d\d.*|\d{1,2}[/.]\d{1,2}[/.]\d{2,4}",
    re.IGNORECASE,
)
COUNTER_ROWS = re.compile(f"__.*|N_(unmapped|multimapping|noFeature|ambiguous)|{SUMMARY_ROW}", re.IGNORECASE)
FIT_STATISTICS = re.compile(r"p.?value|correlation|rmse|absolute.score.*|aneuploidy.score", re.IGNORECASE)


def gene_names(names: list[str], source: str, report: Report) -> list[str | None]:
    """Each name's approved symbol; a symbol that we do not know stays, and a bare id or a date becomes None.

    An alias never displaces a gene that the file also lists under its approved symbol or id.
    """
    table = gene_table()
    candidates = {name: table.candidates(name) for name in set(names)}
    certain = {
        name for name in candidates if table.approved(name) or not table.by_alias.get(name.upper().replace(".", "-"))
    }
    taken = {candidates[name][0] for name in certain if len(candidates[name]) == 1}
    resolved = {name: candidates[name][0] for name in certain if len(candidates[name]) == 1}
    for most in (1, None):  # aliases of one gene first: they can settle those of several
        aliases = [name for name in candidates if name not in certain and name not in resolved]
        free = {name: [gene for gene in candidates[name] if gene not in taken] for name in aliases}
        settled = {
            name: genes[0] for name, genes in free.items() if len(genes) == 1 and most in (None, len(candidates[name]))
        }
        resolved |= settled
        taken |= set(settled.values())

    unresolved = [name for name in candidates if name not in resolved]
    dates = {name for name in unresolved if SPREADSHEET_DATE.fullmatch(name)}
    identifiers = {name for name in unresolved if BARE_IDENTIFIER.fullmatch(name) or not name}
    kept = {
        name: name.partition("|")[0].upper() for name in unresolved if name not in dates and name not in identifiers
    }
    kept = {name: name.upper() if symbol in taken else symbol for name, symbol in kept.items()}
    report.drop(source, dates, "gene symbols that a spreadsheet turned into dates")
    report.drop(source, identifiers, "ids that match no single gene")
    renamed = sorted(f"{name} → {gene}" for name, gene in resolved.items() if name.partition("|")[0] != gene)
    if renamed:
        report.understood.append(f"{source}: {len(renamed):,} ids and old symbols resolved ({examples(renamed, 3)})")
    if kept:
        report.understood.append(
            f"{source}: {len(kept):,} unknown or ambiguous symbols kept as they are ({examples(sorted(kept))})"
        )
    return [resolved.get(name) or kept.get(name) for name in names]


def _squeezed(name: str) -> str:
    """An antibody without its phosphorylation site, punctuation, or the X that R puts before a digit."""
    return re.sub(r"^X(?=\d)|[\W_]", "", re.sub(r"[-_.]p[STY]\d.*|-[MRG]-[VCE]$", "", name).upper())


@cache
def _antibodies() -> dict[str, str]:
    return {_squeezed(name): gene for name, gene in reference_table("antibodies.tsv").itertuples(index=False)}


def _protein_genes(names: list[str]) -> list[str | None]:
    table = gene_table()
    # PDK1 and TTF1 are other genes' approved symbols, so the antibody table serves only files of antibodies.
    if sum(_squeezed(name) in _antibodies() and not table.approved(name) for name in names) >= len(names) / 10:
        return [_antibodies().get(_squeezed(name)) or table.approved(_squeezed(name)) for name in names]
    return [found[0] if len(found := table.candidates(name)) == 1 else None for name in names]


def _mirna_gene(name: str) -> str | None:
    stem = re.sub(r"^HSA-|-[35]P$", "", name.upper().replace(".", "-"))
    symbol = re.sub(r"^MIR-|^(?=LET)", "MIR", stem).replace("LET-", "LET")
    return gene_table().approved(symbol) or gene_table().approved(re.sub(r"(?<=[A-Z])-(?=\d)", "", symbol))


def _owning_genes(layer: str, names: list[str]) -> list[str | None]:
    if layer == "protein":
        return _protein_genes(names)
    if layer == "mirna":
        return [_mirna_gene(name) for name in names]
    if layer == "methylation":  # a gene, or a probe named after one
        found = [gene_table().candidates(name.partition("_")[0]) for name in names]
        return [genes[0] if len(genes) == 1 else None for genes in found]
    return [None] * len(names)


def name_features(layer: str, names: list[str], values: Floats, source: str, report: Report) -> pd.DataFrame:
    """`feature` and `gene`, sorted by feature and indexed by the row of `values` that is kept for it."""
    features: list[str | None] = [name or None for name in names]
    if layer in ("expression", "copy_number"):
        features = gene_names(names, source, report)
    elif layer in ("immune", "arms"):
        report.drop(source, filter(FIT_STATISTICS.fullmatch, names), "summary statistics that are not features")
        features = [None if FIT_STATISTICS.fullmatch(name) else name or None for name in names]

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
    genes = [gene or feature for gene, feature in zip(_owning_genes(layer, kept), kept, strict=True)]
    return pd.DataFrame({"feature": kept, "gene": genes}, index=[rows[feature][0] for feature in kept])
