"""Tumour against normal tissue, by rank tests."""

from dataclasses import dataclass

import pandas as pd

MIN_NORMALS = 3
MIN_PAIRS = 10


@dataclass(frozen=True)
class TissueTest:
    """`difference` is tumour minus normal: the median over pairs, or else of the two medians."""

    difference: float
    p: float
    name: str


def compare_tissues(tumours: pd.Series, normals: pd.Series) -> TissueTest:
    """Values are indexed by patient. Unpaired, a patient with both samples counts only as a normal."""
    from scipy.stats import mannwhitneyu, wilcoxon  # slow to import, and the command line never needs it

    differences = (tumours - normals).dropna()
    others = tumours.drop(differences.index)
    if len(differences) >= MIN_PAIRS or len(others) < MIN_NORMALS <= len(differences):
        p = wilcoxon(differences, method="asymptotic", correction=True).pvalue if differences.any() else 1.0
        return TissueTest(float(differences.median()), float(p), f"Wilcoxon signed-rank, {len(differences)} pairs")
    others = others if len(others) else tumours
    return TissueTest(
        float(others.median() - normals.median()), float(mannwhitneyu(others, normals).pvalue), "Mann-Whitney"
    )
