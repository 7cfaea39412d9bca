"""What a file holds, judged by its name and its first lines."""

import re
from contextlib import suppress
from pathlib import Path

from core.atlas.genes import gene_table
from core.atlas.layers import LAYERS
from core.errors import InputError
from precompute.ingest import calls, probes
from precompute.ingest.features import ARM
from precompute.ingest.gdc import COUNT_FILE
from precompute.ingest.heads import GEO_PREAMBLE, NUMBER, Head, key_of, read_head, table_blocks, words_of

ROLES = (
    *("clinical", *LAYERS, "copy_number_calls", "fusions"),
    *("sequenced", "fusions_assayed", "copy_number_assayed", "panel", "sample_panels", "probe_map"),
    *("series_matrix", "sample_sheet"),
)
# Several files can share these.
REPEATABLE = ("clinical", "panel", "probe_map")
TABLE_NAME = re.compile(r"(.+?)(\.(tsv|csv|txt|maf|xlsx))+(\.(gz|xz|bz2|zip))?|(.+)\.zip", re.IGNORECASE)
OTHER_KINDS = re.compile(
    r".*\.(pdf|docx?|pptx?|png|jpe?g|md|html?|json|xml|py|r|rds|rdata|seg|bam|fastq|cel|gmt|toml)(\.gz)?"
)
# The first that matches a matrix's name.
MATRIX_WORDS = {
    "mirna": r"mirna|micro_?rna|mirs?\b",
    "methylation": r"methyl|\bbetas?\b",
    "protein": r"rppa|prote(in(?!.?coding)|om)",
    "immune": r"immune|cibersort",
    "arms": r"\barms?\b|armlevel",
    "copy_number_calls": r"thresholded|(cn[av]|copy ?number|gistic).*(calls|discrete)",
    "copy_number": r"\bs?cn[av]s?\b|copy ?number|gistic",
    "expression": r"express|\bexprs?\b|\bgene ?exp\b|count|\b(tpm|fpkm|rpkm|cpm|rsem|vst|m?rna)\b|rnaseq|hi ?seq",
}
CLINICAL_NAME = re.compile(r"clinic|surviv|pheno|outcome|follow ?up|patient|sample ?info|meta ?data|cdr\b")
OUTCOME_WORD = re.compile(
    r"os|pf[is]|df[is]|dss|rfs|efs|survival|status|event|censor\w*|death|dead|died|months|days|vital|follow\w*"
)


def named_role(path: Path) -> str | None:
    """The role that a file is named after, as in clinical.tsv."""
    match = TABLE_NAME.fullmatch(path.name)
    role = key_of(match[1] or match[6]) if match else ""
    return role if role in ROLES else "panel" if role.startswith("panel_") else None


def _is_matrix(head: Head) -> bool:
    cells = [cell for row in head.rows[:20] for cell in row[1:200] if cell.strip() not in ("", "NA")]
    return len(head.header) > 3 and sum(bool(re.fullmatch(NUMBER, cell.strip())) for cell in cells) > 0.7 * len(cells)


def _of_genes(head: Head) -> bool:
    """Down or across. miRNAs are a layer of their own."""
    candidates = gene_table().candidates
    sides = (
        [name for name in names if not name.upper().startswith("MIR")] for names in (head.cells(0), head.header[1:60])
    )
    sizes = len(head.rows), len(head.header[1:60])
    return any(
        2 * sum(bool(candidates(name)) for name in names) > size for names, size in zip(sides, sizes, strict=True)
    )


def _matrix_role(head: Head, name: str, *, by_content: bool) -> str | None:
    """A word in the name can be about the study, as in armA_counts.csv, so the rows must fit it too."""
    roles = [role for role, words in MATRIX_WORDS.items() if re.search(words, name)]
    if not _of_genes(head):
        has_arms = any(map(ARM.fullmatch, (*head.cells(0), *head.header)))
        return next((role for role in roles if role != "arms" or has_arms), None)
    if re.search(r"counts?\b|\b(tpm|fpkm|rpkm)\b", name) and "copy_number" not in roles:
        return "expression"
    cells = [cell for row in head.rows for cell in row[1:200]]
    like_expression = by_content and 20 * sum(cell.startswith("-") for cell in cells) < len(cells)
    return next(
        (role for role in roles if role not in ("mirna", "immune", "arms")), "expression" if like_expression else None
    )


def _table_role(head: Head, name: str, *, by_content: bool) -> str | None:
    def has(*headings: str) -> bool:
        return head.find(*headings) is not None

    of_calls = has(*calls.GENE_HEADINGS) and has(*calls.SAMPLE_HEADINGS)
    of_outcomes = any(OUTCOME_WORD.fullmatch(word) for heading in head.header[:300] for word in words_of(heading))
    if has("file_name") and has("sample_id") and has("case_id"):
        return "sample_sheet"
    if re.search(r"probe ?map|platform|annot|\bgpl", name) and has(*probes.SYMBOL_HEADINGS, *probes.ID_HEADINGS):
        return "probe_map"
    if "fusion" in name and has(*calls.SAMPLE_HEADINGS):
        return "fusions"
    if of_calls and (re.search(r"mutat|variant|\bmaf\b|\bmc 3", name) or (by_content and has(*calls.CLASS_HEADINGS))):
        return "mutations"
    if by_content and of_outcomes and not of_calls and CLINICAL_NAME.search(name) and not _of_genes(head):
        return "clinical"
    if _is_matrix(head) and (layer := _matrix_role(head, name, by_content=by_content and not of_outcomes)):
        return layer
    if by_content and not of_calls and (of_outcomes or (CLINICAL_NAME.search(name) and len(head.header) > 1)):
        return "clinical"
    is_map = by_content and len(head.header) < 4 and has(*probes.PROBE_HEADINGS) and has(*probes.SYMBOL_HEADINGS)
    return "probe_map" if is_map else None


def guessed_role(path: Path, *, by_content: bool) -> str | None:
    """Without `by_content`, a file's name must speak for its role too."""
    if OTHER_KINDS.fullmatch(path.name.lower()) or COUNT_FILE.fullmatch(path.name):
        return None
    name = f"{' '.join(words_of(path.name))} {path.name.lower().replace('_', ' ')}"
    try:
        if ".xlsx" not in path.name.lower() and (start := GEO_PREAMBLE.match(next(table_blocks(path, 100), ""))):
            return "series_matrix" if start[1].lower() == "!series_" else "probe_map"
        return _table_role(read_head(path), name, by_content=by_content)
    except InputError:
        # A damaged file that is named like data must be refused, not passed over.
        with suppress(StopIteration):
            words = {"clinical": CLINICAL_NAME.pattern, "mutations": r"mutat|\bmaf\b", **MATRIX_WORDS}
            return next(role for role, pattern in words.items() if by_content and re.search(pattern, name))
    return None
