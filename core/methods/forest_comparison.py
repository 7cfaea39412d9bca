"""Ten-fold forests, and their comparison by C-index and by hazard ratio (Santhanam et al. 2023)."""

import numpy as np
import pandas as pd

from core.methods.set_index import standardise
from core.stats.arrays import Bools, Floats, Ints
from core.stats.concordance import concordance
from core.stats.cox import cox_scan
from core.stats.outcome import MIN_GROUP, Outcome, stratified_folds
from core.stats.resampling import cross_validated_limit
from core.stats.trees import grow_forest

N_FOLDS, N_REPEATS, N_TREES, NODE_SIZE = 10, 10, 1000, 15
GROUP_SHARE = 0.666
GROUP_SIZES = np.array([25, *range(50, 501, 50)])
SEED = 2023


def draw_folds(event: Bools, repeat: int) -> Ints:
    return stratified_folds(event, N_FOLDS, np.random.default_rng([SEED, repeat]))


def percentiles(risk: Floats, reference: Floats) -> Floats:
    """Where each risk falls among the training patients', so that the folds' risks can be pooled."""
    ranked = np.sort(reference)
    return (np.searchsorted(ranked, risk, "left") + np.searchsorted(ranked, risk, "right")) / (2 * len(ranked))


def held_out_risk(features: Floats, outcome: Outcome, training: Bools, seed: int) -> tuple[Floats, Floats]:
    """The other patients' risks from a forest of the `training` ones, and those risks as `percentiles`.

    The paper's node size is the mean of a leaf, as in randomForestSRC: a node is split if it holds twice that.
    """
    if not features.shape[1] or not outcome[training].n_events:
        return np.zeros((~training).sum()), np.full((~training).sum(), 0.5)
    values = standardise(features.T, training).T
    forest = grow_forest(
        values[training],
        outcome[training],
        n_trees=N_TREES,
        min_leaf=MIN_GROUP,
        min_split=2 * NODE_SIZE,
        n_tried=int(np.ceil(np.log(features.shape[1] + 2))),
        seed=seed,
    )
    risk = forest.risk(values[~training])
    return risk, percentiles(risk, forest.out_of_bag_risk())


def fold_concordances(risk: Floats, outcome: Outcome, folds: Ints) -> Floats:
    return np.array([concordance(risk[folds == fold], outcome[folds == fold]) for fold in range(N_FOLDS)])


def group_size(n_patients: int) -> int:
    """The authors' rule, which comes to about a third."""
    wanted = 25 * int(GROUP_SHARE * n_patients / 50)
    return min(int(GROUP_SIZES[np.abs(GROUP_SIZES - wanted).argmin()]), n_patients // 3)


def risk_groups(risk: Floats) -> Ints:
    """1 for the highest risks, 0 for as many of the lowest, and −1 between. Ties at an edge are left out."""
    ranked, size = np.sort(risk), group_size(len(risk))
    return np.select([risk > ranked[-size - 1], risk < ranked[size]], [1, 0], -1)


def group_ratio(risk: Floats, outcome: Outcome) -> pd.Series:
    """High against low risk: `hr`, and its limits widened for cross-validation. NaN where not estimable."""
    groups = risk_groups(risk)
    fit = cox_scan(np.where(groups < 0, np.nan, groups)[None], outcome, grouped=True).iloc[0]
    limits = {f"hr_{name}": cross_validated_limit(fit["hr"], fit[name]) for name in ("ci_low", "ci_high")}
    return pd.Series({"hr": fit["hr"], **limits}, dtype=float)


def published_p(ratios: Floats, others: Floats) -> float:
    """The paper's one-sided Mann-Whitney test of |log2 HR| over repeats. They share patients, so it overstates."""
    from scipy.stats import mannwhitneyu  # slow to import

    first, second = (np.abs(np.log2(hr[~np.isnan(hr)])) for hr in (ratios, others))
    return (
        float(mannwhitneyu(first, second, alternative="greater").pvalue)
        if min(map(len, (first, second))) > 1
        else np.nan
    )
