"""Two checks on a prognostic gene set: does it beat random sets, and is it more than proliferation?

In many cancers most random sets predict survival (Venet et al. 2011, PLoS Comput Biol 7:e1002240).
"""

import numpy as np
import pandas as pd

from core.methods import mps
from core.methods.set_index import SetIndex
from core.stats.arrays import Floats, Ints
from core.stats.cox import cox_scan
from core.stats.outcome import Outcome
from core.stats.parallel import Progress, silent

PROLIFERATION = ("HALLMARK_E2F_TARGETS", "HALLMARK_G2M_CHECKPOINT")
RANDOM_SIZES = np.unique(np.geomspace(mps.MIN_SET_SIZE, 2000, 24).round().astype(int))
N_RANDOM_SETS = 200
SEED = 2011


def random_set_tests(z: Floats, columns: Ints, outcome: Outcome, progress: Progress = silent) -> pd.DataFrame:
    """The `genes` and Cox `p` of random sets, scored by MPS."""
    random = np.random.default_rng(SEED)
    sizes = np.repeat(RANDOM_SIZES[len(z) >= 2 * RANDOM_SIZES], N_RANDOM_SETS)
    sets = SetIndex.of([random.choice(len(z), size, replace=False) for size in sizes])
    scores = mps.module_scores(z, sets, mps.null_for(sizes, len(z)), progress)
    return pd.DataFrame({"genes": sizes, "p": cox_scan(scores, outcome, patients=columns)["p"]})


def share_of_random_sets_beaten(tests: pd.DataFrame, n_genes: int, p: float) -> tuple[float, int]:
    """Compare with the random sets nearest in size, and give that size."""
    size = min(tests["genes"].unique(), key=lambda size: abs(np.log(size / n_genes)))
    return float((tests.loc[tests["genes"] == size, "p"].fillna(1) > p).mean()), int(size)


def proliferation_score(z: Floats, markers: Ints) -> Floats:
    """Each patient's mean z-score of the marker genes; NaN if too few are measured."""
    return z[markers].mean(axis=0) if len(markers) >= mps.MIN_SET_SIZE else np.full(z.shape[1], np.nan)
