"""Genes, and their weights, from whatever people paste: a list, up and down lists, or a table."""

import csv
import re
from itertools import product, zip_longest
from pathlib import Path

from core.atlas.gene_sets import read_gmt
from core.atlas.genes import gene_table
from core.atlas.pasted import Member, split_weight
from core.atlas.spreadsheets import spreadsheet_text
from core.atlas.text_files import read_text
from core.errors import InputError

MAX_CHARACTERS = 2_000_000
N_TITLE_LINES = 4
# Any other file is read as text.
SUFFIXES = (".gmt", ".xlsx")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
DIRECTIONS = {1: r"\+|up(regulated)?(genes)?", -1: r"-|(down|dn)(regulated)?(genes)?"}
GENE_HEADING = re.compile(r"(hgnc|hugo|ensembl|entrez)?(genes?)?(symbols?|names?|ids?|list)?")
WEIGHT_HEADING = re.compile(r"weights?|coef(ficient)?s?|beta|sign|direction|regulation|(avg)?log2?(fc|foldchange)")
NOT_A_WEIGHT = re.compile(r"(adj)?[pq](val(ue)?)?(adj)?|fdr|rank|n|no|number|")


def _squeezed(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower()) or text.strip()


def _direction(text: str) -> int:
    return next((sign for sign, words in DIRECTIONS.items() if re.fullmatch(words, _squeezed(text))), 0)


def _is_gene_heading(cell: str) -> bool:
    return bool(cell and GENE_HEADING.fullmatch(_squeezed(cell)))


def _cells(lines: list[str]) -> list[list[str]]:
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines)), " ")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", cell.strip()) for cell in row] for row in rows]


def _weight(cell: str, name: str) -> float:
    if not (NUMBER.fullmatch(cell) or _direction(cell)):
        raise InputError(f"The weight of {name[:40]} is “{cell[:40]}”. Give a number, “up” or “down”.")
    return _direction(cell) or float(cell)


def _from_table(head: list[str], rows: list[list[str]]) -> list[Member]:
    # R leaves the heading of its row names out, or empty.
    head = [""] * (min(map(len, rows)) == len(head) + 1) + head
    rows = [row + [""] * (len(head) - len(row)) for row in rows]
    if sides := [(place, sign) for place, cell in enumerate(head) if (sign := _direction(cell))]:
        return [(row[place], sign) for place, sign in sides for row in rows if row[place]]
    named = [place for place, cell in enumerate(head) if _is_gene_heading(cell)] or [0]
    genes = max(named, key=lambda place: sum(bool(gene_table().candidates(row[place])) for row in rows))
    rows = [row for row in rows if row[genes]]
    weights = [place for place, cell in enumerate(head) if WEIGHT_HEADING.fullmatch(_squeezed(cell))]
    if len(weights) == 1 or (weights := [place for place in weights if _squeezed(head[place]).startswith("weight")]):
        return [(row[genes], _weight(row[weights[0]], row[genes])) for row in rows]
    for place, cell in enumerate(head):
        unclear = place not in named and not NOT_A_WEIGHT.fullmatch(_squeezed(cell))
        if unclear and any(NUMBER.fullmatch(row[place]) or _direction(row[place]) for row in rows):
            raise InputError(
                f"Is the column “{cell[:40]}” the genes' weights? If so, head it “weight”; if not, leave it out."
            )
    return [(row[genes], 1) for row in rows]


def _tokens(line: str) -> list[str]:
    line = re.sub(r"^\s*(\[\d+\]|\d+[.)]\s|[•*]|(\w+\s*(<-|=)\s*)?c\()|\band\b|//+", " ", line)
    line = re.sub(r"(?i)\b(up|down)[- ]?(regulated)?( genes)?\b", r"\1", line)
    if re.fullmatch(r"[^,]*[a-zA-Z][^,]*[\s;:=][-+]?\d+,\d+[\s;]*", line):
        line = line.replace(",", ".")
    return [token for piece in re.split(r"""[\s,;:=()\[\]{}"'“”‘’]+""", line) if (token := piece.rstrip("."))]


def _unnumbered(lines: list[list[str]]) -> list[list[str]]:
    """Row numbers would pass for Entrez ids. R writes a heading above them."""
    for rows, start in product((lines, lines[1:]), (0, 1)):
        if len(rows) > 1 and all(len(row) > 1 and row[0] == str(number) for number, row in enumerate(rows, start)):
            return [row[1:] for row in rows]
    return lines


def _from_list(lines: list[list[str]]) -> list[Member]:
    """A number after a gene is its weight. "Up" or "down" is about the gene before it, or else heads a list."""
    members: list[Member] = []
    weighted: set[int] = set()
    side = 1
    for tokens in (lines := _unnumbered(lines)):
        follows_gene = False
        for place, token in enumerate(tokens):
            name, sign = members[-1][0] if follows_gene else "", _direction(token)
            if token.isdigit() and name and gene_table().resolve(token) == gene_table().resolve(name):
                continue
            # Among Entrez ids, a whole number is a weight only in a column of its own.
            is_id = token.isdigit() and (not name or (name.isdigit() and not len(tokens) == 2 < len(lines)))
            if name and ((NUMBER.fullmatch(token) and not is_id) or (sign and not _direction(tokens[0]))):
                members[-1], follows_gene = (name, side * _weight(token, name)), False
                weighted.add(len(members) - 1)
            elif sign and token != "-":
                side, follows_gene = sign, False
            elif NUMBER.fullmatch(token) and (not is_id or (place and len(members) - 1 in weighted and len(lines) > 1)):
                raise InputError(f"“{token}” is neither a gene nor a gene's one weight. Give each gene one number.")
            elif token == "-":
                if place or len(tokens) > 2 or any(other[0] != "-" for other in lines):
                    raise InputError("A “-” stands alone. For a gene that is down, write it without a space: -ESR1.")
            else:
                members.append((token.lstrip("+-"), -1 if token.startswith("-") else side))
                follows_gene = True
    if 0 < len(weighted) < len(members):
        having, lacking = (members[min(group)][0][:40] for group in (weighted, set(range(len(members))) - weighted))
        raise InputError(f"{having} has a weight or direction, and {lacking} has none. Give every gene one, or none.")
    return members


def _within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"That is over the limit of {MAX_CHARACTERS:,} characters. Keep only genes and their weights.")
    return text


def typed_members(text: str) -> list[Member]:
    text = re.sub("[\u2010-\u2015\u2212]", "-", re.sub("[\ufeff\u200b\0]", "", _within_limit(text)))
    lines = [line for line in text.splitlines() if line.strip(" \t,;") and not line.startswith(("#", ">"))]
    try:
        rows = _cells(lines)
    except csv.Error:  # a line longer than any cell, so no table
        rows = []
    first = 0
    for place, head in enumerate(rows[:-1][:N_TITLE_LINES]):
        words, below = [cell for cell in head if cell], rows[place + 1]
        # HR is a gene, and also heads a column of numbers.
        names_genes = any(
            gene_table().approved(cell) and not NUMBER.fullmatch(under)
            for cell, under in zip_longest(head, below, fillvalue="")
        )
        if names_genes or _direction("".join(words)):
            break
        sides = len(words) == 2 and {_direction(cell) for cell in words} == {1, -1}
        if sides or any(_is_gene_heading(cell) or WEIGHT_HEADING.fullmatch(_squeezed(cell)) for cell in words):
            if sides or (len(head) > 1 and len(below) > 1 and not _is_gene_heading("".join(words))):
                return _from_table(head, rows[place + 1 :])
            first = place + 1
    return _from_list([tokens for line in lines[first:] if (tokens := _tokens(line))])


def file_text(path: Path) -> str:
    """A file's genes as text that could have been pasted."""
    if path.suffix != ".gmt":
        return _within_limit(spreadsheet_text(path) if path.suffix == ".xlsx" else read_text(path))
    if len(sets := read_gmt(path)) > 1:
        raise InputError(f"This GMT holds {len(sets):,} sets. Add it as a collection on the Data page.")
    return as_text([split_weight(cell, ",") for cell in sets[0][2] if cell])


def as_text(members: list[Member]) -> str:
    weighted = any(weight != 1 for _, weight in members)
    return "\n".join(name + f"\t{float(weight)!r}" * weighted for name, weight in members)
