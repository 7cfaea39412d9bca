"""Add and remove a user's own collections of gene sets."""

import re
from pathlib import Path

from core.atlas.collections import CATALOGUE, catalogue_files, collection_name, own_collections, own_folder
from core.atlas.files import publish_text
from core.atlas.gene_sets import all_gene_sets, check_weights, read_gmt
from core.atlas.genes import gene_table
from core.atlas.pasted import split_weight
from core.atlas.store import Store
from core.errors import AnalysisError, InputError

MAX_SETS, MAX_NAME = 100_000, 150
N_EXAMPLES = 5


def _collection_name(store: Store, written: str) -> str:
    name = re.sub(r"[\W_]+", "_", written).strip("_").upper()[:40]
    if not name:
        raise AnalysisError(f"“{written}” cannot name a collection. Use letters and digits.")
    reserved = name in (CATALOGUE.upper(), "HALLMARK", "HALLMARKS", "MSIGDB") or catalogue_files(store, name)
    return f"MY_{name}" if reserved else name


def add_collection(store: Store, path: Path, name: str | None = None, *, replace: bool = False) -> str:
    """Returns what was added, in words. A set whose name is taken gets its collection's name after it."""
    name, sets = _collection_name(store, name or collection_name(path)), read_gmt(path)
    if len(sets) > MAX_SETS or max(len(entry[0]) for entry in sets) > MAX_NAME:
        raise InputError(f"{path.name} is over the limit of {MAX_SETS:,} sets, with names of {MAX_NAME} characters.")
    table, written = (
        gene_table(),
        {split_weight(cell, ",")[0] for cell in {cell for *_, cells in sets for cell in cells}} - {""},
    )
    if len(unknown := sorted(gene for gene in written if len(table.candidates(gene)) != 1)) == len(written):
        raise InputError(f"{path.name} names no human gene. It holds {', '.join(unknown[:N_EXAMPLES]) or 'none'}.")
    check_weights(sets)
    with store.lock("gene_sets"):
        if name in own_collections(store) and not replace:
            raise AnalysisError(
                f"There is already a collection called {name}. Remove or replace it, or use another name."
            )
        others = [found for found in all_gene_sets(store) if found.table["collection"].iloc[0] != name]
        taken = {entry[0] for entry in sets if any(found.number_of(entry[0]) is not None for found in others)}
        lines = (
            [f"{own} ({name})" if own in taken else own, about, *filter(None, genes), ""] for own, about, genes in sets
        )
        publish_text(
            "".join("\t".join(line) + "\n" for line in lines), own_folder(store) / f"{name}.gmt", store.scratch
        )
    listed = ", ".join(unknown[:N_EXAMPLES]) + ", …" * (len(unknown) > N_EXAMPLES)
    return (
        f"Added the collection {name}: {len(sets):,} set{'s' * (len(sets) != 1)} of {len(written):,} genes."
        + f" Not recognised as one gene, and kept as written: {len(unknown):,} ({listed})." * bool(unknown)
        + f" Sets that have “({name})” after their name, which was taken: {len(taken):,}." * bool(taken)
    )


def remove_collection(store: Store, name: str) -> None:
    if name.upper() not in own_collections(store):
        added = ", ".join(own_collections(store)) or "none"
        raise AnalysisError(f"There is no added collection called “{name}”. The added ones are: {added}.")
    (own_folder(store) / f"{name.upper()}.gmt").unlink()
