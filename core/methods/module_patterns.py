"""What modules' scores show without any outcome: a cohort's typical modules, tumour against normal, and a map."""

import numpy as np
import pandas as pd

from core.methods.set_index import standardise
from core.stats.arrays import Floats, Numbers
from core.stats.multiplicity import benjamini_hochberg
from core.stats.outcome import MIN_GROUP
from core.stats.parallel import chunks, one_blas_thread

MIN_PAIRS = 6
MIN_OPPOSITE_SHARE = 0.75
MAX_Q = 0.05
N_MAPPED_SETS = 2000


def cohort_specific(thresholded: Numbers) -> pd.DataFrame:
    """The paper's rule, for each sign: a mean size in the top half of all sets', and a variance in the lowest 40%.

    A row for each set (`number`) and `direction` that meets it. It describes, and tests nothing.
    """
    tables = []
    for sign, direction in ((1, "up"), (-1, "down")):
        perturbed = sign * thresholded > 0
        numbers = np.flatnonzero(perturbed.sum(axis=1) >= MIN_GROUP)
        sizes, perturbed = np.abs(thresholded[numbers]).astype(float), perturbed[numbers]
        table = pd.DataFrame(
            {
                "number": numbers,
                "direction": direction,
                "patients": perturbed.sum(axis=1),
                "mean_score": sign * sizes.mean(axis=1, where=perturbed),
                "variance": sizes.var(axis=1, where=perturbed, ddof=1),
            }
        )
        strong = table["mean_score"].abs() >= table["mean_score"].abs().median()
        tables.append(table[strong & (table["variance"] <= table["variance"].quantile(0.4))])
    return pd.concat(tables, ignore_index=True)


def tumour_against_normal(tumours: Numbers, normals: Numbers, threshold: Floats) -> pd.DataFrame:
    """A row a set, from sets × matched pairs of scores. p is from the Wilcoxon signed-rank test.

    The paper asks that three pairs in four be past the threshold with opposite signs.
    """
    from scipy.stats import wilcoxon  # slow to import, and only the worker needs it

    differences, limit = (tumours - normals).astype(float), threshold[:, None]
    p, varying = np.ones(len(differences)), np.flatnonzero(differences.any(axis=1))
    for block in chunks(len(varying), 4096):
        p[varying[block]] = wilcoxon(differences[varying[block]], method="asymptotic", correction=True, axis=1).pvalue
    opposite = np.max([((sign * tumours >= limit) & (sign * normals <= -limit)).mean(axis=1) for sign in (1, -1)], 0)
    q = benjamini_hochberg(p)
    return pd.DataFrame(
        {
            "pairs": tumours.shape[1],
            "tumour_mean": tumours.mean(axis=1, dtype=float),
            "normal_mean": normals.mean(axis=1, dtype=float),
            "opposite_share": opposite,
            "p": p,
            "q": q,
            "published_criteria": opposite >= MIN_OPPOSITE_SHARE,
            "differs": (opposite >= MIN_OPPOSITE_SHARE) & (q <= MAX_Q),
        }
    )


def patient_map(scores: Numbers) -> tuple[Floats, Floats]:
    """Patients × two principal components of the most variable sets' scores, and their shares of the variance."""
    z = standardise(scores[np.argsort(-scores.var(axis=1), kind="stable")[:N_MAPPED_SETS]])
    with one_blas_thread:
        _, singular, components = np.linalg.svd(z, full_matrices=False)
    places = np.zeros((z.shape[1], 2))
    places[:, : len(singular)] = components[:2].T * singular[:2]
    places *= np.where(z.sum(axis=0) @ places < 0, -1, 1)  # a component's sign is arbitrary
    return places, (places**2).sum(axis=0) / max((z**2).sum(), 1e-300)
