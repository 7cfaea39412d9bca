"""One name for each gene: approved symbols first, then Entrez and Ensembl ids, then aliases."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

from core.atlas.reference import reference_table

ENSEMBL_ID = re.compile(r"(ENSG\d{11})(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Gene:
    symbol: str
    name: str
    entrez: str
    ensembl: str
    aliases: str
    cytoband: str
    type: str

    @property
    def chromosome(self) -> str:
        return re.split(r"[pq|;]", self.cytoband)[0]

    @property
    def coding(self) -> bool:
        return self.type == "protein-coding"


def loose(name: str) -> str:
    """Letter case and the dots that R puts for hyphens make no difference."""
    return name.strip().upper().replace(".", "-")


class GeneTable:
    def __init__(self) -> None:
        rows = reference_table("genes.tsv.xz").itertuples(index=False, name=None)
        self.genes = {row[0]: Gene(*row) for row in rows}
        self._approved = {loose(symbol): symbol for symbol in self.genes}

    @cached_property
    def by_alias(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for gene in self.genes.values():
            for alias in {loose(alias) for alias in gene.aliases.split("|") if alias}:
                found[alias].append(gene.symbol)
        return dict(found)

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for gene in self.genes.values():
            for identifier in (gene.entrez, *filter(None, gene.ensembl.split("|"))):
                found[identifier].append(gene.symbol)
        return dict(found)

    def approved(self, name: str) -> str | None:
        return self._approved.get(loose(name))

    def by_identifier(self, identifier: str) -> list[str]:
        """Genes with this Entrez or Ensembl id.

        Overlapping genes can share an Ensembl id. Read-throughs and placeholders yield, and so does a gene that
        lists the id later, or only among more ids than its neighbour has.
        """
        ensembl = ENSEMBL_ID.fullmatch(identifier.strip().upper())
        symbols = self._by_id.get(ensembl[1] if ensembl else identifier.strip(), [])
        if len(symbols) < 2 or not ensembl:
            return symbols
        ids = {symbol: self.genes[symbol].ensembl.split("|") for symbol in symbols}

        def doubts(gene: Gene) -> tuple[int, ...]:
            joined = "readthrough" in gene.name or "_" in gene.symbol or gene.symbol.startswith("LOC")
            wider = any(set(ids[gene.symbol]) > set(other) for other in ids.values())
            return joined, not gene.coding, ids[gene.symbol].index(ensembl[1]), wider

        least = min(doubts(self.genes[symbol]) for symbol in symbols)
        return [symbol for symbol in symbols if doubts(self.genes[symbol]) == least]

    def candidates(self, name: str) -> list[str]:
        """The genes that a name can mean. In `SYMBOL|id` the id decides, as symbols change hands."""
        symbol, _, identifier = name.partition("|")
        if identifier and (found := self.by_identifier(identifier)):
            return found
        if approved := self.approved(symbol):
            return [approved]
        return self.by_identifier(symbol) or self.by_alias.get(loose(symbol), [])

    def resolve(self, name: str) -> str:
        """The approved symbol, or where there is not exactly one, the name itself in capitals."""
        found = self.candidates(name)
        return found[0] if len(found) == 1 else name.strip().upper()


@cache
def gene_table() -> GeneTable:
    return GeneTable()
