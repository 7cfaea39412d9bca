"""Prognostic cancer modules (Santhanam et al. 2023): the paper's criteria, calibrated on shuffled outcomes.

Groups and folds never see the outcome, so they are built once and serve the real run and every shuffle.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from core.methods import mps
from core.methods.set_index import SetIndex, ZScores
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
# A run of a few sets can afford a finer q, which correction over cancers needs.
FEW_SETS, N_SHUFFLES_OF_FEW = 50, 1000
MAX_Q = 0.1
SEED = 1
N_RANDOM_GROUPINGS = 20_000
SETS_PER_TASK = 1024


def group_sizes(n_patients: int) -> list[int]:
    return [size for size in GROUP_SIZES if 2 * size < n_patients]


@dataclass(frozen=True)
class Procedure:
    """What groups are tested for, and how strictly.

    `statistics` takes patients × groupings and rows of `shuffled_orders`, and gives orders × groupings. `levels` are
    for the whole cohort, the pooled held-out patients and each training part. `confirm` is a last test of the whole.
    """

    n_patients: int
    statistics: Callable[[Labels, Ints], Floats]
    shuffled_orders: Callable[[int, int], Ints]
    sizes: Sequence[int]
    levels: tuple[float, float, float] = (0.01, 0.01, 0.05)
    min_group: int = MIN_GROUP
    confirm: Callable[[Labels, Ints], Bools] | None = None

    @classmethod
    def for_survival(cls, outcome: Outcome) -> "Procedure":
        def wald_significant(labels: Labels, order: Ints) -> Bools:
            fits = scan_fields(np.where(labels == 0, np.nan, labels), outcome.ordered, patients=order)
            return np.abs(fits[:, cox_kernel.COEF]) > cox_kernel.Z_95 * fits[:, cox_kernel.SE]

        def log_ranks(labels: Labels, orders: Ints) -> Floats:
            return log_rank_many(labels, outcome, orders)

        return cls(
            len(outcome), log_ranks, outcome.shuffled_orders, group_sizes(len(outcome)), confirm=wald_significant
        )

    def critical_values(self) -> Floats:
        """Levels × size of MPS+ × size of MPS−: the statistic that random groupings exceed so often.

        This is the paper's "FDR" as a threshold. A grid of sizes is simulated, and interpolated on a log scale.
        It is infinite where a group is too small to test.
        """
        grid = np.array([*(size for size in (MIN_GROUP, 7, 10, 15) if size < self.sizes[0]), *self.sizes])
        pairs = np.transpose(np.triu_indices(len(grid)))
        labels = np.zeros((self.n_patients, len(pairs)), np.int8)
        for column, (first, second) in enumerate(pairs):
            labels[: grid[first], column], labels[-grid[second] :, column] = 1, -1
        batches = parallel_map(
            lambda batch: self.statistics(labels, self.shuffled_orders(1000, 10_000 + batch)[1:]),
            range(N_RANDOM_GROUPINGS // 1000),
        )
        wanted = np.log(np.maximum(np.arange(grid[-1] + 1), 1))
        weights = np.stack([np.interp(wanted, np.log(grid), unit) for unit in np.eye(len(grid))], axis=1)
        at_grid = np.empty((len(self.levels), len(grid), len(grid)))
        quantiles = np.quantile(np.concatenate(batches), 1 - np.array(self.levels), axis=0)
        at_grid[:, *pairs.T] = at_grid[:, *pairs.T[::-1]] = quantiles
        critical: Floats = weights @ at_grid @ weights.T
        critical[:, : self.min_group] = critical[:, :, : self.min_group] = np.inf
        return critical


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


@dataclass(frozen=True)
class FoldedScores:
    """Thresholded scores of every patient: standardised on the whole cohort, and on each fold's training part."""

    full: mps.Scores
    folds: Ints
    by_fold: list[mps.Scores]

    @classmethod
    def of(
        cls,
        full_scores: Numbers,
        folds: Ints,
        binned: Sequence[mps.Binned],
        sets: SetIndex,
        progress: Progress = silent,
    ) -> "FoldedScores":
        null, by_fold = mps.null_for(sets.sizes, len(binned[0].z)), []
        for fold, bins in enumerate(binned):
            scores = bins.scores(sets, null, part(progress, fold / N_FOLDS, (fold + 1) / N_FOLDS))
            by_fold.append(mps.past_threshold(scores, null.threshold))
        return cls(mps.past_threshold(full_scores, null.threshold), folds, by_fold)

    def among(self, patients: Ints) -> "FoldedScores":
        return FoldedScores(self.full[:, patients], self.folds[patients], [fold[:, patients] for fold in self.by_fold])

    def of_sets(self, sets: Ints) -> "FoldedScores":
        return FoldedScores(self.full[sets], self.folds, [fold[sets] for fold in self.by_fold])


def bin_folds(values: Floats, rows: Ints | None = None, seed: int = SEED) -> tuple[Ints, list[mps.Binned]]:
    """Each patient's fold, and everyone's bins by each fold's training part."""
    folds = np.random.default_rng(seed).permutation(values.shape[1]) % N_FOLDS
    return folds, [mps.Binned.of(ZScores.of(values, folds != fold, rows)) for fold in range(N_FOLDS)]


def score_folds(
    expression: Floats, sets: SetIndex, full_scores: Numbers, *, seed: int = SEED, progress: Progress = silent
) -> FoldedScores:
    return FoldedScores.of(full_scores, *bin_folds(np.ascontiguousarray(expression), seed=seed), sets, progress)


def _best_statistics(scores: FoldedScores, procedure: Procedure, critical: Floats, orders: Ints) -> tuple[Floats, Ints]:
    """Runs × sets: the best full-cohort statistic at a size that meets every criterion; and the real run's size."""
    sizes = np.array(procedure.sizes)
    training_groups, pooled_groups = _fold_groups(scores.by_fold, scores.folds, sizes)
    all_groups = (extreme_groups(scores.full, sizes), pooled_groups, *training_groups)
    groups = [labels.reshape(-1, procedure.n_patients) for labels in all_groups]
    limits = [
        critical[min(step, 2), np.count_nonzero(labels > 0, axis=1), np.count_nonzero(labels < 0, axis=1)]
        for step, labels in enumerate(groups)
    ]
    usable = np.isfinite(limits).all(axis=0)
    # Once everyone who qualifies is in a group, a larger size only repeats the test.
    repeats = np.all([(labels[:, 1:] == labels[:, :-1]).all(axis=2) for labels in all_groups], axis=0)
    usable.reshape(-1, len(sizes))[:, 1:] &= ~repeats
    testable = np.flatnonzero(usable)

    full = procedure.statistics(groups[0][testable].T, orders)
    passes, statistics = full > limits[0][testable], np.zeros((len(orders), usable.size))
    for run in np.flatnonzero(passes.any(axis=1)):
        passing, order = testable[passes[run]], orders[run]
        for labels, limit in zip(groups[1:], limits[1:], strict=True):
            passing = passing[procedure.statistics(labels[passing].T, order[None])[0] > limit[passing]]
        if procedure.confirm:
            passing = passing[procedure.confirm(groups[0][passing], order)]
        statistics[run, passing] = full[run, np.searchsorted(testable, passing)]
    by_size = statistics.reshape(len(orders), len(scores.full), len(sizes))
    return by_size.max(axis=2), sizes[by_size[0].argmax(axis=1)]


@dataclass(frozen=True)
class Search:
    """Each set's `statistic`, NaN unless it meets the criteria at `size`; and those that did in each shuffled run."""

    statistic: Floats
    size: Ints
    shuffled: list[Floats]

    def table(self, statistic_name: str, claim: str) -> pd.DataFrame:
        meets, q = ~np.isnan(self.statistic), permutation_q([self.statistic, *self.shuffled])
        size = pd.arrays.IntegerArray(self.size, ~meets)
        return pd.DataFrame(
            {"q": q, claim: q <= MAX_Q, "published_criteria": meets, "group_size": size, statistic_name: self.statistic}
        )


def search(
    scores: FoldedScores,
    procedure: Procedure,
    critical: Floats,
    n_shuffles: int = N_SHUFFLES,
    progress: Progress = silent,
    seed: int = SEED + 100,
) -> Search:
    """Run the procedure on the real outcome, and on the same shuffles for all sets."""
    orders = procedure.shuffled_orders(n_shuffles, seed)
    smaller_group = np.minimum(np.count_nonzero(scores.full > 0, axis=1), np.count_nonzero(scores.full < 0, axis=1))
    live = np.flatnonzero(smaller_group >= procedure.min_group)
    statistic, size = np.full(len(scores.full), np.nan), np.zeros(len(scores.full), np.int64)

    def test(block: slice) -> tuple[Ints, Floats]:
        best, size[live[block]] = _best_statistics(scores.of_sets(live[block]), procedure, critical, orders)
        statistic[live[block]] = np.where(best[0] > 0, best[0], np.nan)
        return np.nonzero(best[1:])[0], best[1:][best[1:] > 0]

    parts = [(np.empty(0, np.int64), np.empty(0)), *parallel_map(test, chunks(len(live), SETS_PER_TASK), progress)]
    runs, values = map(np.concatenate, zip(*parts, strict=True))
    ends, values = np.cumsum(np.bincount(runs, minlength=n_shuffles)).tolist(), values[np.argsort(runs)]
    return Search(statistic, size, [values[start:end] for start, end in pairwise([0, *ends])])


def find_pcms(
    scores: FoldedScores,
    outcome: Outcome,
    *,
    n_shuffles: int | None = None,
    critical: Floats | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row a set: whether it meets the paper's criteria, at which group size, and its calibrated q."""
    procedure = Procedure.for_survival(outcome)
    critical = procedure.critical_values() if critical is None else critical
    if n_shuffles is None and len(scores.full) <= FEW_SETS:
        if np.isnan((found := search(scores, procedure, critical, 0)).statistic).all():
            return found.table("log_rank_chi2", "prognostic")
        n_shuffles = N_SHUFFLES_OF_FEW
    found = search(scores, procedure, critical, N_SHUFFLES if n_shuffles is None else n_shuffles, progress)
    return found.table("log_rank_chi2", "prognostic")
