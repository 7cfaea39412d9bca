"""Gene sets, read from their GMT files and indexed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.collections import CATALOGUE, collection_name, own_collections, source_files
from core.atlas.files import Contents, cached_checksum, fingerprint
from core.atlas.genes import gene_table
from core.atlas.motif_sets import is_motif_source, motif_collections, motif_entries, source_result
from core.atlas.pasted import SOURCE_MARK, Pasted, split_weight
from core.atlas.results import HeldResult, Result
from core.atlas.store import Store
from core.atlas.text_files import read_text
from core.errors import InputError
from core.methods.set_index import SetIndex
from core.stats.arrays import Ints

VERSION = 3

# A set's name, description and genes. A gene may have its weight after a comma.
Entry = tuple[str, str, list[str]]


def places(names: pd.Index, wanted: pd.Index) -> Ints:
    """As `get_indexer`, whose hash table would stay with each cohort's names for good. A layer's are sorted."""
    if not (len(names) and names.is_monotonic_increasing):
        return names.get_indexer(wanted)
    nearest = np.minimum(np.searchsorted(names.to_numpy(), wanted.to_numpy()), len(names) - 1)
    return np.where(names.to_numpy()[nearest] == wanted.to_numpy(), nearest, -1)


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
        return self.index.renumbered(places(measured, self.genes))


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

    @property
    def weights(self) -> pd.Series:
        return pd.Series(self.sets.index.subset(np.array([self.number])).member_weights, self.members)

    @property
    def pasted(self) -> Pasted | None:
        return _pasted(self.sets.source) if is_pasted(self.sets.source) else None

    def among(self, measured: pd.Index) -> SetIndex:
        """This one set as rows of a matrix of the `measured` genes."""
        members, weights = places(measured, pd.Index(self.members, dtype=object)), self.weights.to_numpy()
        return SetIndex.of([members[members >= 0]], weights[members >= 0])


def is_pasted(source: str) -> bool:
    return source.startswith(SOURCE_MARK)


@lru_cache(maxsize=32)
def _pasted(source: str) -> Pasted:
    return Pasted.from_subject(source)


def sets_digest(store: Store, source: str) -> str:
    if is_motif_source(source):
        names = [cached_checksum(path) for path in gene_table().files]
        return fingerprint(VERSION, names, source_result(store, source).key)
    files = (*gene_table().files, *([] if is_pasted(source) else source_files(store, source)))
    return fingerprint(VERSION, [cached_checksum(path) for path in files], source * is_pasted(source))


def read_gmt(path: Path) -> list[Entry]:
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
    described = not all(
        cells[0] != name and gene_table().approved(split_weight(cells[0], ",")[0]) for name, cells in lines
    )
    return [(name, cells[0] * described, cells[described:]) for name, cells in lines]


def _indexed(collections: dict[str, list[Entry]]) -> Contents:
    """A gene counts once in a set, and with a weight of 0 not at all."""
    # A set that MSigDB has moved can be in a shipped and a downloaded collection.
    sets = list({entry[0]: (name, *entry) for name, entries in collections.items() for entry in entries}.values())
    written = {cell: split_weight(cell, ",") for cell in {cell for *_, cells in sets for cell in cells} - {""}}
    meant = {cell: (gene_table().resolve(name), weight) for cell, (name, weight) in written.items() if weight}
    kinds = sorted(set(meant.values()))
    numbers = {kind: number for number, kind in enumerate(kinds)}
    number_of = {cell: numbers[kind] for cell, kind in meant.items()}
    index = SetIndex.of([np.array(sorted({number_of.get(cell, -1) for cell in cells} - {-1})) for *_, cells in sets])
    gene_of, genes = pd.factorize(pd.Series([gene for gene, _ in kinds], dtype=object))
    members, weights = gene_of[index.members], np.array([weight for _, weight in kinds])[index.members]
    for twice in np.setdiff1d(np.flatnonzero(np.diff(members) == 0) + 1, index.bounds):
        raise InputError(
            f"{genes[members[twice]]} is in “{sets[np.searchsorted(index.bounds, twice) - 1][1]}” twice, with "
            f"different directions or weights ({weights[twice - 1]:g} and {weights[twice]:g}). Keep one."
        )
    return {
        "table": pd.DataFrame([entry[:3] for entry in sets], columns=["collection", "set", "description"]),
        "genes": pd.DataFrame({"gene": genes}),
        "bounds": index.bounds,
        "members": members,
        "weights": weights if (weights != 1).any() else np.empty(0),
    }


def _entries(store: Store, source: str) -> dict[str, list[Entry]]:
    if is_pasted(source):
        return {"": [_pasted(source).entry]}
    if is_motif_source(source):
        return {source: motif_entries(store, source)}
    return {collection_name(path): read_gmt(path) for path in source_files(store, source)}


@lru_cache(maxsize=256)
def _load(result: Result, source: str) -> GeneSets:
    result.ensure(lambda: _indexed(_entries(result.store, source)))
    bounds, members, weights = (np.array(result.array(name)) for name in ("bounds", "members", "weights"))
    index = SetIndex(bounds, members, weights if len(weights) else None)
    return GeneSets(source, result.table(), pd.Index(result.table("genes")["gene"]), index)


def gene_sets(store: Store, source: str = CATALOGUE) -> GeneSets:
    kind = HeldResult if is_pasted(source) else Result
    return _load(kind(Store(store.home), f"gene_sets-{sets_digest(store, source)}"), source)


def check_weights(entries: list[Entry]) -> None:
    """Refuse a gene that is listed with two weights."""
    _indexed({"": entries})


def all_gene_sets(store: Store) -> Iterator[GeneSets]:
    """The user's collections, the catalogue, then motifs' targets. Each is corrected for multiple testing by itself."""
    yield from (gene_sets(store, source) for source in (*own_collections(store).values(), CATALOGUE))
    yield from (gene_sets(store, source) for source in motif_collections(store))
