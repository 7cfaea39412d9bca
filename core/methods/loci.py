"""Single loci as the MPS paper splits them, and a driver's loci against its modules (Santhanam et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.methods.set_index import standardise
from core.stats import cox_kernel
from core.stats.arrays import Bools, Floats, Ints, Numbers
from core.stats.cox import scan_fields
from core.stats.multiplicity import permutation_p, permutation_q
from core.stats.outcome import Outcome
from core.stats.parallel import Progress, parallel_map, silent

MIN_GROUP = 16
N_SHUFFLES = 200
MAX_Q = 0.1
SEED = 2023


def signs(values: Numbers) -> Floats:
    """1 above zero and 0 below it. Zero, and a missing value, is in neither group."""
    return np.where(values > 0, 1.0, np.where(values < 0, 0.0, np.nan))


def locus_groups(layer: str, values: Numbers) -> Floats:
    """Mutated against wild type, gained against lost, or expressed above the mean against below it."""
    if layer == "mutations":
        return np.asarray(values, dtype=float)
    return signs(values if layer == "copy_number" else standardise(values))


def has_large_groups(groups: Floats) -> Bools:
    return np.minimum((groups == 1).sum(axis=1), (groups == 0).sum(axis=1)) >= MIN_GROUP


def split_z(groups: Floats, outcome: Outcome, orders: Ints | None = None, progress: Progress = silent) -> Floats:
    """Runs × features: Wald z of group 1 against group 0; NaN unless each has more than 15 patients."""
    orders = outcome.order[None] if orders is None else orders
    large = has_large_groups(groups)
    tested, z = groups[large], np.full((len(orders), len(groups)), np.nan)

    def run(order: Ints) -> Floats:
        fits = scan_fields(tested, outcome.ordered, patients=order)
        return fits[:, cox_kernel.COEF] / fits[:, cox_kernel.SE]

    z[:, large] = parallel_map(run, list(orders), progress)
    return z


def stouffer(z: Floats) -> Floats:
    """For each run, the paper's combination of the sizes of only those z with p < 0.05; 0 if there is none."""
    significant = np.abs(z) > cox_kernel.Z_95
    return np.sum(np.abs(z), axis=1, where=significant) / np.sqrt(np.maximum(significant.sum(axis=1), 1))


def drivers_against_modules(locus_z: Floats, module_z: Floats, modules: Sequence[Ints]) -> pd.DataFrame:
    """A row a driver, from runs × drivers × layers and runs × sets, the real run first, and each driver's sets.

    Both the best of three loci and a sum of chosen values are large by chance, so each has its shuffled null.
    """
    best = np.fmax.reduce(np.abs(locus_z), axis=2)
    combined = np.stack([stouffer(module_z[:, own]) for own in modules], axis=1)
    n_tested = np.array([np.count_nonzero(~np.isnan(module_z[0, own])) for own in modules])
    combined[:, n_tested == 0] = np.nan
    p = np.array([permutation_p(runs[0], runs[1:]) for runs in combined.T])
    standardised = (combined - combined.mean(axis=0)) / np.maximum(combined.std(axis=0), 1e-12)
    q = np.maximum(permutation_q(standardised), p)
    wins = np.where(np.isnan(best + combined), np.nan, combined > best)
    return pd.DataFrame(
        {
            "locus_z": best[0],
            "locus_null_95": np.quantile(best[1:], 0.95, axis=0),
            "modules": n_tested,
            "significant_modules": [np.count_nonzero(np.abs(module_z[0, own]) > cox_kernel.Z_95) for own in modules],
            "stouffer_z": combined[0],
            "null_mean": combined[1:].mean(axis=0),
            "null_95": np.quantile(combined[1:], 0.95, axis=0),
            "p": np.where(n_tested > 0, p, np.nan),
            "q": np.where(n_tested > 0, q, np.nan),
            "prognostic": (n_tested > 0) & (q <= MAX_Q),
            "null_modules_win": wins[1:].mean(axis=0),
        }
    )
