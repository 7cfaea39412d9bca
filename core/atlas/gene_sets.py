"""Gene sets: the shipped MSigDB catalogue, one of its collections, or a user's GMT file."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.files import Contents, checksum, fingerprint
from core.atlas.genes import gene_table
from core.atlas.reference import REFERENCE
from core.atlas.results import Result
from core.atlas.store import Store
from core.atlas.text_files import read_text
from core.errors import InputError
from core.methods.set_index import SetIndex

CATALOGUE = "all"
VERSION = 1


@dataclass(frozen=True, eq=False)
class GeneSets:
    """`table` has `set`, `collection` and `description`; `index` numbers each set's members in `genes`."""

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


@cache
def collections() -> dict[str, Path]:
    return {path.name.partition(".")[0]: path for path in sorted((REFERENCE / "gene_sets").glob("*.gmt.xz"))}


def _shipped(source: str) -> list[Path]:
    """A collection's name also stands for its sub-collections: C5 is C5_GO_BP, C5_HPO and the rest."""
    return [path for name, path in collections().items() if source == CATALOGUE or f"{name}_".startswith(f"{source}_")]


def source_name(typed: str) -> str:
    """One spelling for a source of sets: the catalogue, a collection, or a file's absolute path."""
    collection = re.sub(r"^HALLMARKS?$", "H", re.sub(r"[:.]", "_", typed.upper()))
    if Path(typed).is_file():
        return str(Path(typed).resolve())
    return CATALOGUE if typed.lower() == CATALOGUE else collection if _shipped(collection) else typed


def _files(source: str) -> list[Path]:
    if (shipped := _shipped(source)) or Path(source).is_file():
        return shipped or [Path(source)]
    raise InputError(f"“{source}” is neither a GMT file nor a collection ({', '.join(collections())}).")


@lru_cache(maxsize=128)
def _checksum(path: Path, modified_ns: int, size: int) -> str:
    return checksum(path)


def sets_digest(source: str) -> str:
    paths = [REFERENCE / "genes.tsv.xz", *_files(source)]
    return fingerprint(VERSION, [_checksum(path, (stat := path.stat()).st_mtime_ns, stat.st_size) for path in paths])


def _read_gmt(path: Path) -> list[tuple[str, str, list[str]]]:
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
    sets = [(path.name.partition(".")[0], *entry) for path in paths for entry in _read_gmt(path)]
    symbols = {name: gene_table().resolve(name) for name in {name for *_, names in sets for name in names}}
    genes = sorted(set(symbols.values()) - {""})
    numbers = {gene: number for number, gene in enumerate(genes)}
    number_of = {name: numbers.get(symbol, -1) for name, symbol in symbols.items()}
    index = SetIndex.of([np.array(sorted({number_of[name] for name in names} - {-1})) for *_, names in sets])
    table = pd.DataFrame([entry[:3] for entry in sets], columns=["collection", "set", "description"])
    return {"table": table, "genes": pd.DataFrame({"gene": genes}), "bounds": index.bounds, "members": index.members}


@lru_cache(maxsize=4)
def _load(result: Result, source: str) -> GeneSets:
    result.ensure(lambda: _parse(_files(source)))
    index = SetIndex(np.array(result.array("bounds")), np.array(result.array("members")))
    return GeneSets(result.table(), pd.Index(result.table("genes")["gene"]), index)


def gene_sets(store: Store, source: str = CATALOGUE) -> GeneSets:
    return _load(Result(Store(store.home), f"gene_sets-{sets_digest(source)}"), source)
