"""Whether two genes are mutated together more or less often than their tumours' burden explains."""

import numpy as np
import pandas as pd

from core.stats.arrays import Floats, Ints, Numbers
from core.stats.association import FIELDS, stratified_association
from core.stats.multiplicity import benjamini_hochberg

# Tumours share a stratum if their counts of mutated genes lie within one such step.
BURDEN_STEP = 1.25


def _labels(mutated: Numbers) -> Numbers:
    return np.ascontiguousarray(np.nan_to_num(mutated, nan=-1), dtype=np.int8)


def co_occurrence(mutated: Floats, partners: Floats, n_mutated_genes: Ints, assays: Ints) -> pd.DataFrame:
    """A row for each of partners × patients, which like `mutated` holds 1, 0 or NaN. `assays` numbers gene panels.

    Burden is counted without the two genes, or in quiet tumours every pair would look exclusive.
    """
    first, seconds = _labels(mutated), _labels(partners)
    steps = (np.log1p(np.arange(n_mutated_genes.max() + 1)) / np.log(BURDEN_STEP)).astype(np.int64)
    strata = steps[n_mutated_genes - (first == 1) - (seconds == 1)] + assays * (steps[-1] + 1)
    table = pd.DataFrame(stratified_association(first, seconds, strata), columns=list(FIELDS))
    return table.astype(dict.fromkeys(FIELDS[:4], int)).assign(q=benjamini_hochberg(table["p"].to_numpy()))
