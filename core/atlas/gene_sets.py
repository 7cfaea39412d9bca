"""Gene sets, read from their GMT files and indexed."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.collections import CATALOGUE, collection_name, own_collections, source_files
from core.atlas.files import Contents, cached_checksum, fingerprint
from core.atlas.genes import gene_table
from core.atlas.results import Result
from core.atlas.store import Store
from core.atlas.text_files import read_text
from core.errors import InputError
from core.methods.set_index import SetIndex

VERSION = 2


@dataclass(frozen=True, eq=False)
class GeneSets:
    """`table` has `set`, `collection` and `description`; `index` numbers each set's members in `genes`."""

    source: str
    table: pd.DataFrame
    genes: pd.Index
    index: SetIndex

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name.upper(): number for number, name in enumerate(self.table["set"])}

    def number_of(self, name: str) -> int | None:
        return self._numbers.get(name.strip().upper())

    def members(self, number: int) -> list[str]:
        return list(self.genes[self.index[number]])

    def holding(self, gene: str) -> pd.DataFrame:
        places = np.flatnonzero(self.index.members == self.genes.get_indexer(pd.Index([gene]))[0])
        numbers = np.searchsorted(self.index.bounds, places, side="right") - 1
        return self.table.iloc[numbers].assign(genes=self.index.sizes[numbers])

    def among(self, measured: pd.Index) -> SetIndex:
        """The sets as rows of a matrix of the `measured` genes."""
        return self.index.renumbered(measured.get_indexer(self.genes))


@dataclass(frozen=True)
class GeneSet:
    sets: GeneSets
    number: int

    @property
    def about(self) -> pd.Series:
        return self.sets.table.iloc[self.number]

    @property
    def members(self) -> list[str]:
        return self.sets.members(self.number)


def sets_digest(store: Store, source: str) -> str:
    return fingerprint(VERSION, [cached_checksum(path) for path in (*gene_table().files, *source_files(store, source))])


def read_gmt(path: Path) -> list[tuple[str, str, list[str]]]:
    """Each set's name, description and genes."""
    seen, lines = set(), []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        name, *rest = line.split("\t")
        name = name.strip(' "')
        if len(rest) < 2 or not name:
            raise InputError(
                f"{path.name}, line {number}: expected a name, a description and genes, separated by tabs."
            )
        if name.upper() in seen:
            raise InputError(f"{path.name}, line {number}: the set “{name}” appears twice. Rename one.")
        seen.add(name.upper())
        lines.append((name, [cell.strip(' "') for cell in rest]))
    if not lines:
        raise InputError(f"{path.name} holds no gene sets.")
    # People leave the description out, and the first gene must not be lost to it.
    described = not all(cells[0] != name and gene_table().approved(cells[0]) for name, cells in lines)
    return [(name, cells[0] * described, cells[described:]) for name, cells in lines]


def _parse(paths: list[Path]) -> Contents:
    listed = [(collection_name(path), *entry) for path in paths for entry in read_gmt(path)]
    # A set that MSigDB has moved can be in a shipped and a downloaded collection.
    sets, resolve = list({entry[1]: entry for entry in listed}.values()), gene_table().resolve
    symbols = {name: resolve(name) for name in {name for *_, names in sets for name in names}}
    genes = sorted(set(symbols.values()) - {""})
    numbers = {gene: number for number, gene in enumerate(genes)}
    number_of = {name: numbers.get(symbol, -1) for name, symbol in symbols.items()}
    index = SetIndex.of([np.array(sorted({number_of[name] for name in names} - {-1})) for *_, names in sets])
    table = pd.DataFrame([entry[:3] for entry in sets], columns=["collection", "set", "description"])
    return {"table": table, "genes": pd.DataFrame({"gene": genes}), "bounds": index.bounds, "members": index.members}


@lru_cache(maxsize=32)
def _load(result: Result, source: str) -> GeneSets:
    result.ensure(lambda: _parse(source_files(result.store, source)))
    index = SetIndex(np.array(result.array("bounds")), np.array(result.array("members")))
    return GeneSets(source, result.table(), pd.Index(result.table("genes")["gene"]), index)


def gene_sets(store: Store, source: str = CATALOGUE) -> GeneSets:
    return _load(Result(Store(store.home), f"gene_sets-{sets_digest(store, source)}"), source)


def all_gene_sets(store: Store) -> list[GeneSets]:
    """Each of the user's collections, then the catalogue. Each is corrected for multiple testing by itself."""
    return [gene_sets(store, source) for source in (*own_collections(store).values(), CATALOGUE)]
