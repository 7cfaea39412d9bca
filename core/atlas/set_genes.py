"""The gene that a set is about, read from its name: a driver's modules, and a regulator's targets."""

import re
from functools import lru_cache
from itertools import pairwise

import pandas as pd

from core.atlas.gene_sets import GeneSets, gene_sets
from core.atlas.genes import gene_table
from core.atlas.reference import driver_genes, reference_table
from core.atlas.store import Store

# The gene table's own aliases would also take LPS for IRF6, and FSH for BRD2. This list is model-labelled.
OTHER_NAMES = {
    "AKT": "AKT1",
    "AML1": "RUNX1",
    "BCAT": "CTNNB1",
    "BETA_CATENIN": "CTNNB1",
    "CHK1": "CHEK1",
    "CHK2": "CHEK2",
    "CYCLIN_D1": "CCND1",
    "DICER": "DICER1",
    "ERBB1": "EGFR",
    "EVI1": "MECOM",
    "HIF2A": "EPAS1",
    "LKB1": "STK11",
    "MLL": "KMT2A",
    "NRF2": "NFE2L2",
    "P53": "TP53",
    "RB": "RB1",
    "SHP2": "PTPN11",
    "SNF5": "SMARCB1",
    "TRKA": "NTRK1",
    "VEGFR2": "KDR",
}
# Where a name says that the gene is not involved; the anaphase-promoting complex, with its Cdh1; and Tesar's ALK,
# which is the receptors of activin.
NOT_ABOUT = re.compile(
    r"_NOT_VIA_.*|_[A-Z0-9]+_INDEPENDENT|_APC_(C_CDH1|C|CDC20)(?=_|$)|(?<=^TESAR)_ALK|(?<=_OF_THE)_APC"
)


def _named_drivers(name: str, has_author: bool, drivers: frozenset[str]) -> set[str]:
    words = NOT_ABOUT.sub("_", name.replace(".", "_")).split("_")[has_author:]
    phrases = [*words, *map("_".join, pairwise(words))]
    return {OTHER_NAMES.get(phrase, phrase) for phrase in phrases} & drivers


def _regulator(name: str) -> str | None:
    match = re.fullmatch(r"(\w+)_TARGET_GENES|((?:MIR|LET_?)\d+[A-Z]?)(?:_[35]P)?", name)
    if not match:
        return None
    return gene_table().approved(match[1] or match[2].replace("_", "").replace("LET", "MIRLET"))


@lru_cache(maxsize=2)
def _set_genes(sets: GeneSets) -> pd.DataFrame:
    drivers, rows = driver_genes() | set(reference_table("actionable.tsv")["gene"]), []
    for number, (collection, name) in enumerate(sets.table[["collection", "set"]].to_numpy()):
        if collection.startswith(("C2", "C6")):
            named = _named_drivers(name, collection != "C6", drivers)
            rows += [(gene, "driver", number, name) for gene in sorted(named)]
        elif collection.startswith("C3") and (regulator := _regulator(name)):
            rows.append((regulator, "regulator", number, name))
    return pd.DataFrame(rows, columns=["gene", "role", "number", "set"])


def set_genes(store: Store) -> pd.DataFrame:
    """A row for each `gene` and catalogue `set` (with its `number`), whose `role` is driver or regulator."""
    return _set_genes(gene_sets(store))
