import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.decomposition import NMF
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_score

from core.methods import subtype_classifier, subtypes
from core.stats import nmf
from core.stats.multinomial import multinomial_path
from core.stats.roc import area


def planted(n_subtypes, n=150, n_features=200, seed=0):
    """Subtype `s` is high in the 20 features from `20 s`."""
    random = np.random.default_rng(seed)
    labels = random.permutation(n) % n_subtypes
    return random.normal(size=(n_features, n)) + 2 * (np.arange(n_features)[:, None] // 20 == labels), labels


def test_factorisations_fit_as_well_as_scikit_learns():
    data, ranks = np.maximum(planted(4)[0].T, 0), [2, 4]
    bases = nmf.factorise(data, ranks, np.ones((2, len(data)), bool), np.random.default_rng(0))
    for rank, basis, weights in zip(ranks, np.split(bases, [2]), nmf.project(data, bases, ranks), strict=True):
        peer = NMF(rank, random_state=0, max_iter=2000).fit(data).reconstruction_err_
        assert np.linalg.norm(data - weights.T @ basis) == pytest.approx(peer, rel=0.005)
        assert weights[:, 0] == pytest.approx(nnls(basis.T, data[0])[0], abs=1e-3)


@pytest.mark.parametrize("n_subtypes", [2, 3, 5])
def test_planted_subtypes_their_number_and_markers_are_found(n_subtypes):
    values, labels = planted(n_subtypes)
    values[0, :5] = np.nan
    chosen = subtypes.choose_rank(subtypes.cluster(values))
    assert chosen.rank == n_subtypes and adjusted_rand_score(labels, chosen.labels) == 1
    assert chosen.silhouette >= subtypes.MIN_STABLE_SILHOUETTE
    raised = subtypes.markers(values, np.arange(200), labels).query("difference > 0").groupby("subtype").head(5)
    assert (raised["feature"] // 20 == raised["subtype"] - 1).all()


@pytest.mark.parametrize("shape", [(500, 100), (22, 200)])
def test_noise_has_no_stable_subtypes(shape):
    for found in subtypes.cluster(np.random.default_rng(0).normal(size=shape)):
        expected = silhouette_score(1 - subtypes.consensus(found.runs), found.labels, metric="precomputed")
        assert found.silhouette == pytest.approx(expected) and expected < subtypes.MIN_STABLE_SILHOUETTE


def test_held_out_patients_join_their_subtype_whatever_the_threads(monkeypatch):
    (values, labels), training, found = planted(3), np.arange(150) < 110, []
    for threads in "13":
        monkeypatch.setenv("PROGNOMAP_THREADS", threads)
        found.append(subtypes.cluster(values, training, n_runs=10))
    assert all(np.array_equal(one.runs, other.runs) for one, other in zip(*found, strict=True))
    assert adjusted_rand_score(labels, found[0][1].labels) == 1


@pytest.mark.parametrize("penalty", [0.1, 0.02])
def test_the_multinomial_lasso_matches_scikit_learn(penalty):
    values, labels = planted(3, n=90)
    values, labels = values[::7] / 2, np.where(np.arange(90) < 20, 0, labels)
    intercepts, path = multinomial_path(values, labels, 3, np.array([0.2, penalty]), tolerance=1e-14)
    peer = LogisticRegression(
        C=1 / (90 * penalty), l1_ratio=1, solver="saga", tol=1e-9, max_iter=20_000, random_state=0
    )
    peer.fit(values.T, labels)
    assert path[-1].any() and path[-1] == pytest.approx(peer.coef_, abs=1e-4)
    assert intercepts[-1] - intercepts[-1].mean() == pytest.approx(peer.intercept_, abs=1e-4)


def test_the_classifier_learns_subtypes_and_not_shuffled_ones():
    (values, labels), random = planted(3), np.random.default_rng(0)
    assert subtype_classifier.areas(subtype_classifier.train(values, labels)[1], labels).min() > 0.99
    shuffles = [random.permutation(labels) for _ in range(6)]
    noise = [subtype_classifier.areas(subtype_classifier.train(values, one)[1], one) for one in shuffles]
    assert np.mean(noise) == pytest.approx(0.5, abs=0.04)


def test_the_auc_counts_ties_as_half():
    random = np.random.default_rng(0)
    scores, positive = random.integers(0, 5, 100).astype(float), random.random(100) < 0.3
    assert area(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
