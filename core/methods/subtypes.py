"""Subtypes by consensus NMF (Brunet et al. 2004, PNAS 101:4164). Nothing here sees an outcome.

Each run factorises four fifths of the patients, and gives every patient the factor that weighs most in them. The
consensus of two patients is the share of runs in which they have the same one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.methods.set_index import standardise
from core.stats import nmf
from core.stats.arrays import Bools, Floats, Ints, Numbers
from core.stats.parallel import Progress, one_blas_thread, parallel_map, silent

RANKS = (2, 3, 4, 5, 6)
N_RUNS = 30
N_FEATURES = 1500
SEEN_SHARE = MIN_KNOWN_SHARE = 0.8
MIN_SUBTYPE = 10
MIN_PATIENTS = 3 * MIN_SUBTYPE
# A consensus matrix grows with the square of the patients, so stability is measured on no more than these.
MAX_COMPARED = 1000
NEARLY_AS_STABLE = 0.01
MIN_STABLE_SILHOUETTE = 0.8
N_MARKERS = 25
SEED = 2004


def most_variable(values: Numbers, limit: int = N_FEATURES) -> Ints:
    """The rows of features × patients with the largest SD, among those that vary and are known in most patients."""
    table = pd.DataFrame(np.transpose(values))
    spread = table.std().where(table.notna().mean() >= MIN_KNOWN_SHARE, 0).fillna(0).to_numpy()
    return np.sort(np.argsort(-spread, kind="stable")[: min(limit, np.count_nonzero(spread > 1e-6))])


def _non_negative(values: Numbers, training: Bools) -> Numbers:
    """Patients × twice the features: how far each is above its mean, and how far below (Kim and Tidor 2003)."""
    centred = np.nan_to_num(values - np.nanmean(values[:, training], axis=1, keepdims=True)).T.astype(np.float32)
    return np.hstack([np.maximum(centred, 0), np.maximum(-centred, 0)])


def consensus(runs: Numbers) -> Floats:
    """Patients × patients, from each run's factor for each patient."""
    return np.mean(runs[:, :, None] == runs[:, None], axis=0)


def evenly(n: int, limit: int) -> Ints:
    """Up to `limit` positions, spread over `n`."""
    return np.linspace(0, n - 1, min(n, limit)).round().astype(np.int64)


def _affinities(votes: Floats, members: Floats) -> Floats:
    """Patients × subtypes: the mean consensus with a subtype's `members`, without building the whole matrix."""
    return votes @ (votes.T @ members / np.maximum(members.sum(axis=0), 1))


@dataclass(frozen=True)
class Clustering:
    """Subtypes are numbered from 0, the largest first. `agreement` is a patient's mean consensus with their own."""

    rank: int
    runs: Numbers
    labels: Ints
    agreement: Floats
    smallest: int
    cophenetic: float
    silhouette: float


def _stability(runs: Numbers, labels: Ints) -> tuple[float, float]:
    """Of the consensus: the cophenetic correlation under average linkage, and the subtypes' mean silhouette width."""
    from scipy.cluster.hierarchy import cophenet, linkage  # slow to import

    sample = evenly(len(labels), MAX_COMPARED)
    distance, labels = 1 - consensus(runs[:, sample]), np.unique(labels[sample], return_inverse=True)[1]
    pairs = distance[np.triu_indices(len(sample), 1)]
    if not labels.any() or not np.ptp(pairs):
        return np.nan, np.nan
    members = labels[:, None] == np.arange(labels.max() + 1)
    means = distance @ members / np.maximum(members.sum(axis=0) - members, 1)
    own, nearest = means[members], np.where(members, np.inf, means).min(axis=1)
    widths = (nearest - own) / np.maximum(np.maximum(nearest, own), 1e-12) * (members.sum(axis=0)[labels] > 1)
    return float(cophenet(linkage(pairs, "average"), pairs)[0]), float(widths.mean())


def _cluster(data: Numbers, training: Bools, rank: int, n_runs: int) -> Clustering:
    """Start from the most typical run, and move each patient to the subtype that they are most often with."""
    random, n, ranks = np.random.default_rng([SEED, rank]), int(training.sum()), [rank] * n_runs
    seen = np.array([random.permutation(n) < SEEN_SHARE * n for _ in ranks])
    bases = nmf.factorise(data[training], ranks, seen, random)
    runs = np.array([weights.argmax(axis=0) for weights in nmf.project(data, bases, ranks)], np.int8)
    votes = (runs.T[:, :, None] == np.arange(rank)).reshape(len(data), -1).astype(float)
    shared = ((votes[training].T @ votes[training]) ** 2).reshape(n_runs, rank, n_runs, rank).sum(axis=(1, 3))
    labels = runs[np.argmax(2 * shared.mean(axis=1) - shared.diagonal())].astype(np.int64)
    for _ in range(100):
        affinities = _affinities(votes, np.eye(rank)[labels] * training[:, None]) / n_runs
        labels, previous = affinities.argmax(axis=1), labels
        if np.array_equal(labels[training], previous[training]):
            break
    sizes = np.bincount(labels[training], minlength=rank)
    labels = np.argsort(np.argsort(-sizes, kind="stable"))[labels]
    stability = _stability(runs[:, training], labels[training])
    return Clustering(rank, runs, labels, affinities.max(axis=1), int(sizes.min()), *stability)


def cluster(
    values: Numbers, training: Bools | None = None, *, n_runs: int = N_RUNS, progress: Progress = silent
) -> list[Clustering]:
    """One for each rank that the patients allow. Those outside `training` get a subtype, and change nobody else's."""
    training = np.ones(values.shape[1], bool) if training is None else training
    data = _non_negative(values, training)
    ranks = [rank for rank in RANKS if rank * MIN_SUBTYPE <= training.sum()]
    with one_blas_thread:  # our own threads already fill the cores
        return parallel_map(lambda rank: _cluster(data, training, rank, n_runs), ranks[::-1], progress)[::-1]


def choose_rank(clusterings: list[Clustering]) -> Clustering | None:
    """Among those with no tiny subtype, the highest rank whose silhouette width is nearly the best.

    The cophenetic correlation, which Brunet et al. use, stays near 1 when a true subtype is cut in two at random.
    """
    usable = [found for found in clusterings if found.smallest >= MIN_SUBTYPE and not np.isnan(found.silhouette)]
    best = max((found.silhouette for found in usable), default=np.nan)
    return next((found for found in reversed(usable) if found.silhouette >= best - NEARLY_AS_STABLE), None)


def markers(values: Floats, names: Numbers, labels: Ints) -> pd.DataFrame:
    """For each subtype, the features that differ most from the other patients, in SDs. Needs two subtypes.

    They have no p: the subtypes were drawn to differ in these very features.
    """
    z, tables = standardise(values), []
    for label in np.unique(labels):
        difference = z[:, labels == label].mean(axis=1) - z[:, labels != label].mean(axis=1)
        top = np.argsort(-np.abs(difference), kind="stable")[:N_MARKERS]
        tables.append(pd.DataFrame({"subtype": label + 1, "feature": names[top], "difference": difference[top]}))
    return pd.concat(tables, ignore_index=True)
