"""Single-base changes, named by the pyrimidine of the base pair."""

from itertools import product

import pandas as pd

CLASSES = ("C>A", "C>G", "C>T", "T>A", "T>C", "T>G")
TRANSITIONS = ("C>T", "T>C")
TRINUCLEOTIDES = tuple(f"{left}[{change}]{right}" for change, left, right in product(CLASSES, "ACGT", "ACGT"))
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def _named(reference: str, alternative: str, context: str) -> tuple[str, str]:
    if reference in "AG":
        reference, alternative, context = (s.translate(COMPLEMENT) for s in (reference, alternative, context[::-1]))
    change = f"{reference}>{alternative}"
    trinucleotide = f"{context[:1]}[{change}]{context[2:]}"
    return change, trinucleotide if context[1:2] == reference and trinucleotide in TRINUCLEOTIDES else ""


def classified(counts: pd.DataFrame) -> pd.DataFrame:
    """Add `substitution` and `trinucleotide`, which is empty without a `context` that fits the `reference`."""
    bases = list(zip(counts["reference"], counts["alternative"], counts["context"], strict=True))
    names = {key: _named(*key) for key in set(bases)}
    counts = counts.assign(
        substitution=[names[key][0] for key in bases], trinucleotide=[names[key][1] for key in bases]
    )
    return counts[counts["substitution"].isin(CLASSES)]


def transition_ratio(counts: pd.Series) -> float:
    """Ti/Tv, from counts by class."""
    transitions = counts[list(TRANSITIONS)].sum()
    return float(transitions / (counts.sum() - transitions)) if counts.sum() > transitions else float("nan")
