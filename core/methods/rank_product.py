"""Choose copy-number genes without seeing the outcome (Santhanam et al. 2023): far from normal, and variable."""

import numpy as np
import pandas as pd

from core.methods.set_index import standardise
from core.stats.arrays import Floats, Ints, Numbers

MAX_CORRELATION = 0.5


def rank_product(values: Numbers) -> Floats:
    """For genes × patients: the rank by size of the median times the rank by SD. 0 for a gene without values."""
    patients = pd.DataFrame(np.transpose(values))
    return (patients.median().abs().rank() * patients.std().rank()).fillna(0).to_numpy()


def least_correlated(values: Numbers, order: Ints, limit: int) -> Ints:
    """Take the rows of `order` in turn, passing over those that correlate with one already taken."""
    z = standardise(values[order].astype(float))
    length = np.linalg.norm(z, axis=1)
    taken: list[int] = []
    free = length > 0
    while free.any() and len(taken) < limit:
        taken.append(first := int(free.argmax()))
        free &= np.abs(z @ z[first]) <= MAX_CORRELATION * length * length[first]
    return order[taken]
