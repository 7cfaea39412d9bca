"""Prognostic cancer modules (Santhanam et al. 2023): the paper's criteria, calibrated on shuffled outcomes.

Groups and folds never see the outcome, so they are built once and serve the real run and every shuffle.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.methods import mps
from core.methods.set_index import SetIndex, standardise
from core.stats import cox_kernel
from core.stats.arrays import Bools, Floats, Ints, Labels, Numbers
from core.stats.cox import scan_fields
from core.stats.log_rank import log_rank_many
from core.stats.multiplicity import permutation_q
from core.stats.outcome import MIN_GROUP, Outcome
from core.stats.parallel import Progress, chunks, parallel_map, part, silent

GROUP_SIZES = (25, 50, 75, 100, 150, 200, 250, 400, 500)
N_FOLDS = 3
N_SHUFFLES = 200
TRAINING_LEVEL, FINAL_LEVEL = 0.05, 0.01
MAX_Q = 0.1
SEED = 1
N_RANDOM_GROUPINGS = 20_000
SETS_PER_TASK = 1024


def group_sizes(n_patients: int) -> list[int]:
    return [size for size in GROUP_SIZES if 2 * size < n_patients]


@dataclass(frozen=True)
class CriticalValues:
    """The log-rank chi-square that random groupings exceed at each level: the paper's "FDR" as a threshold."""

    tables: dict[float, Floats]

    @classmethod
    def simulate(cls, outcome: Outcome) -> "CriticalValues":
        """Simulate a grid of group sizes; sizes in between are interpolated on a log scale."""
        grid = np.array([MIN_GROUP, 7, 10, 15, *group_sizes(len(outcome))])
        pairs = np.transpose(np.triu_indices(len(grid)))
        labels = np.zeros((len(outcome), len(pairs)), np.int8)
        for column, (first, second) in enumerate(pairs):
            labels[: grid[first], column], labels[-grid[second] :, column] = 1, -1
        batches = parallel_map(
            lambda batch: log_rank_many(labels, outcome, outcome.shuffled_orders(1000, 10_000 + batch)[1:]),
            range(N_RANDOM_GROUPINGS // 1000),
        )
        wanted = np.log(np.maximum(np.arange(grid[-1] + 1), 1))
        weights = np.stack([np.interp(wanted, np.log(grid), unit) for unit in np.eye(len(grid))], axis=1)
        tables = {}
        for level in (TRAINING_LEVEL, FINAL_LEVEL):
            at_grid = np.empty((len(grid), len(grid)))
            at_grid[*pairs.T] = at_grid[*pairs.T[::-1]] = np.quantile(np.concatenate(batches), 1 - level, axis=0)
            tables[level] = weights @ at_grid @ weights.T
        return cls(tables)

    def of(self, labels: Labels, level: float) -> Floats:
        """One for each row of labels; infinite where a group is too small to test."""
        n_plus, n_minus = np.count_nonzero(labels > 0, axis=1), np.count_nonzero(labels < 0, axis=1)
        return np.where(np.minimum(n_plus, n_minus) >= MIN_GROUP, self.tables[level][n_plus, n_minus], np.inf)


def _beyond(scores: Numbers, basis: Numbers, sizes: Ints, *, whole_ties: bool) -> Labels:
    """Sets × sizes × patients: ±1 for scores that reach the `size` most extreme of that sign in `basis`.

    Ties never straddle the edge: with `whole_ties` they are all in, otherwise all out.
    """
    labels = np.zeros((len(scores), len(sizes), scores.shape[1]), np.int8)
    for sign in (1, -1):
        ranked = -np.sort(-np.maximum(sign * basis, 0), axis=1)
        if whole_ties:
            n_qualified = np.count_nonzero(ranked, axis=1)[:, None]
            edge = np.take_along_axis(ranked, np.minimum(sizes, n_qualified) - 1, axis=1)
            inside = sign * scores[:, None] >= np.where(n_qualified > 0, edge, np.inf)[..., None]
        else:
            inside = sign * scores[:, None] > ranked[:, sizes, None]
        labels += np.int8(sign) * inside.view(np.int8)
    return labels


def extreme_groups(scores: Numbers, sizes: Ints) -> Labels:
    """MPS+ and MPS−: up to `size` patients with the highest positive and lowest negative scores."""
    return _beyond(scores, scores, sizes, whole_ties=False)


def _fold_groups(fold_scores: list[Numbers], folds: Ints, sizes: Ints) -> tuple[list[Labels], Labels]:
    """Each fold's training groups, and the held-out patients' pooled groups."""
    training_groups = []
    propagated = np.zeros((len(fold_scores[0]), len(sizes), len(folds)), np.float32)
    for fold, scores in enumerate(fold_scores):
        held_out = folds == fold
        training = np.where(held_out, np.float32(0), scores)
        training_groups.append(extreme_groups(training, sizes))
        reached = _beyond(scores[:, held_out], training, sizes, whole_ties=True)
        propagated[..., held_out] = (reached != 0) * scores[:, None, held_out]
    pooled = [extreme_groups(propagated[:, i], sizes[i : i + 1]) for i in range(len(sizes))]
    return training_groups, np.concatenate(pooled, axis=1)


def _best_statistics(
    scores: Numbers, fold_scores: list[Numbers], folds: Ints, outcome: Outcome, orders: Ints, critical: CriticalValues
) -> tuple[Floats, Ints]:
    """Runs × sets: the best full-cohort chi-square at a size that meets every criterion; and the real run's size."""
    sizes = np.array(group_sizes(len(outcome)))
    training_groups, pooled_groups = _fold_groups(fold_scores, folds, sizes)
    all_groups = (extreme_groups(scores, sizes), pooled_groups, *training_groups)
    groups = [labels.reshape(-1, len(outcome)) for labels in all_groups]
    levels = (FINAL_LEVEL, FINAL_LEVEL, *[TRAINING_LEVEL] * N_FOLDS)
    limits = [critical.of(labels, level) for labels, level in zip(groups, levels, strict=True)]
    testable = np.flatnonzero(np.isfinite(limits).all(axis=0))

    full_chi2 = log_rank_many(groups[0][testable].T, outcome, orders)
    statistics = np.zeros((len(orders), len(scores) * len(sizes)))
    for run, order in enumerate(orders):
        passing = testable[full_chi2[run] > limits[0][testable]]
        for labels, limit in zip(groups[1:], limits[1:], strict=True):
            passing = passing[log_rank_many(labels[passing].T, outcome, order[None])[0] > limit[passing]]
        passing = passing[_wald_significant(groups[0][passing], outcome, order)]
        statistics[run, passing] = full_chi2[run, np.searchsorted(testable, passing)]
    by_size = statistics.reshape(len(orders), len(scores), len(sizes))
    best = by_size.max(axis=2)
    return np.where(best > 0, best, np.nan), sizes[by_size[0].argmax(axis=1)]


def _wald_significant(labels: Labels, outcome: Outcome, order: Ints) -> Bools:
    fits = scan_fields(np.where(labels == 0, np.nan, labels), outcome.ordered, patients=order)
    significant: Bools = np.abs(fits[:, cox_kernel.COEF]) > cox_kernel.Z_95 * fits[:, cox_kernel.SE]
    return significant


@dataclass(frozen=True)
class FoldedScores:
    """Thresholded scores of every patient: standardised on the whole cohort, and on each fold's training part."""

    full: mps.Scores
    folds: Ints
    by_fold: list[mps.Scores]


def score_folds(
    expression: Floats, sets: SetIndex, full_scores: Numbers, *, seed: int = SEED, progress: Progress = silent
) -> FoldedScores:
    null = mps.null_for(sets.sizes, len(expression))
    folds = np.random.default_rng(seed).permutation(expression.shape[1]) % N_FOLDS
    by_fold = []
    for fold in range(N_FOLDS):
        step = part(progress, fold / N_FOLDS, (fold + 1) / N_FOLDS)
        scores = mps.module_scores(standardise(expression, folds != fold), sets, null, step)
        by_fold.append(mps.past_threshold(scores, null.threshold))
    return FoldedScores(mps.past_threshold(full_scores, null.threshold), folds, by_fold)


def find_pcms(
    scores: FoldedScores, outcome: Outcome, *, n_shuffles: int = N_SHUFFLES, progress: Progress = silent
) -> pd.DataFrame:
    """A row a set: whether it meets the paper's criteria, at which group size, and its calibrated q."""
    critical = CriticalValues.simulate(outcome)
    orders = outcome.shuffled_orders(n_shuffles, SEED + 100)

    def test(block: slice) -> tuple[Floats, Ints]:
        by_fold = [fold[block] for fold in scores.by_fold]
        return _best_statistics(scores.full[block], by_fold, scores.folds, outcome, orders, critical)

    parts = parallel_map(test, chunks(len(scores.full), SETS_PER_TASK), progress)
    statistics = np.concatenate([statistic for statistic, _ in parts], axis=1)
    meets = ~np.isnan(statistics[0])
    q = permutation_q(statistics)
    return pd.DataFrame(
        {
            "q": q,
            "prognostic": q <= MAX_Q,
            "published_criteria": meets,
            "group_size": pd.Series(np.concatenate([size for _, size in parts]), dtype="Int64").where(meets),
            "log_rank_chi2": statistics[0],
        }
    )
