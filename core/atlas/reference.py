"""The small tables that ship with the product. core/reference/SOURCES.md credits them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

REFERENCE = Path(__file__).parents[1] / "reference"


def reference_table(name: str) -> pd.DataFrame:
    return pd.read_csv(REFERENCE / name, sep="\t", dtype=str, keep_default_na=False, engine="pyarrow")


@dataclass(frozen=True)
class TcgaCancer:
    """`weak_endpoints` are those that TCGA-CDR advises against, or only with caution."""

    code: str
    title: str
    tissue: str
    endpoint: str
    weak_endpoints: tuple[str, ...]


@cache
def tcga_cancers() -> dict[str, TcgaCancer]:
    rows = reference_table("tcga_cancers.tsv").itertuples(index=False, name=None)
    return {code: TcgaCancer(code, title, tissue, end, tuple(weak.split())) for code, title, tissue, end, weak in rows}


@cache
def protein_domains() -> pd.DataFrame:
    """Indexed by gene: `protein_length`, `start`, `end`, `domain`."""
    return pd.read_csv(REFERENCE / "domains.tsv.xz", sep="\t", index_col="gene", keep_default_na=False, na_values=[""])


@cache
def driver_genes() -> frozenset[str]:
    return frozenset(reference_table("drivers.tsv")["gene"])
