"""Tumour against normal tissue, by rank tests."""

from dataclasses import dataclass

import numpy as np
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
    """Values are known, and indexed by patient. Unpaired, a patient with both samples counts only as a normal."""
    from scipy.stats import mannwhitneyu, wilcoxon  # slow to import, and the command line never needs it

    places = tumours.index.get_indexer(normals.index)
    tumour, normal, paired = tumours.to_numpy(), normals.to_numpy(), places >= 0
    others, differences = np.delete(tumour, places[paired]), tumour[places[paired]] - normal[paired]
    if len(differences) >= MIN_PAIRS or len(others) < MIN_NORMALS <= len(differences):
        p = wilcoxon(differences, method="asymptotic", correction=True).pvalue if differences.any() else 1.0
        return TissueTest(float(np.median(differences)), float(p), f"Wilcoxon signed-rank, {len(differences)} pairs")
    others = others if len(others) else tumour
    return TissueTest(
        float(np.median(others) - np.median(normal)), float(mannwhitneyu(others, normal).pvalue), "Mann-Whitney"
    )
