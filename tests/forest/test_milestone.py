import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestCentroid
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

from core.errors import AnalysisError
from core.methods import classifiers, milestone
from core.methods.comparison import DAYS_PER_YEAR
from core.queries.milestone import cohort_survey
from core.stats.outcome import Outcome, stratified_folds
from tests.simulate import survival


def test_a_patient_censored_before_the_milestone_has_no_answer():
    outcome = Outcome(np.array([100.0, 100, 400, 400]), np.array([True, False, True, False]))
    assert [side.tolist() for side in milestone.answers(outcome, 1)] == [[1, 0, 0, 0], [0, 0, 1, 1]]


def test_the_filters_rank_as_scikit_learn():
    random = np.random.default_rng(0)
    values, failed = random.normal(size=(80, 200)) * random.uniform(0.2, 3, 200), np.arange(80) < 30
    ranked = milestone.rankings(values, failed)
    assert np.array_equal(ranked["anova"], np.argsort(-f_classif(values, failed)[0]))
    deviations = NearestCentroid().fit(values, failed).deviations_[0]
    assert np.array_equal(ranked["shrunken_centroids"], np.argsort(-np.abs(deviations)))


def test_the_auc_allows_for_censoring_as_scikit_survivals(monkeypatch):
    monkeypatch.setattr(classifiers, "CLASSIFIERS", {"itself": lambda x, y, new: new[:, 0]})
    random = np.random.default_rng(0)
    risk = random.normal(size=400)
    outcome = survival(random, risk)
    table = milestone.survey(risk[:, None], np.empty((400, 0)), outcome, 4)
    failed, passed = milestone.answers(outcome, 4)
    folds = stratified_folds(failed[failed | passed], 10, np.random.default_rng(milestone.SEED))
    y, first = Surv.from_arrays(outcome.event, outcome.time), np.flatnonzero(failed | passed)[folds == 0]
    assert table["auc"][0] == pytest.approx(cumulative_dynamic_auc(y, y[first], risk[first], 4 * DAYS_PER_YEAR)[1])


def test_filtering_thousands_of_noise_features_predicts_nothing(monkeypatch):
    monkeypatch.setattr(classifiers, "CLASSIFIERS", {"DDA": classifiers.CLASSIFIERS["DDA"]})
    random, means = np.random.default_rng(0), []
    for _ in range(12):
        noise, outcome = random.normal(size=(200, 1000)), survival(random, np.zeros(200))
        means.append(milestone.survey(np.empty((200, 0)), noise, outcome, 3)["auc"].mean())
    assert np.mean(means) == pytest.approx(0.5, abs=0.03)


def test_every_classifier_scores_the_event_higher_despite_useless_columns():
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 4))
    failed = values[:, 0] + random.normal(size=400) / 2 > 0.4
    values[:, 2], values[:, 3] = 0, values[:, 1]
    scores = classifiers.risk_scores(values[:200], failed[:200], values[200:])
    assert len(scores) == 8 and min(classifiers.area(score, failed[200:]) for score in scores.values()) > 0.85


def test_variance_shares_are_the_gains_of_nested_linear_models():
    random = np.random.default_rng(0)
    factors = pd.DataFrame({"a": random.integers(0, 3, 200), "one": 1, "b": random.integers(0, 4, 200)})
    values = (factors["a"] * (factors["b"] == 1) + random.normal(size=200)).to_numpy()
    dummies = [
        pd.get_dummies(codes).to_numpy() for codes in (factors["a"], factors["b"], 4 * factors["a"] + factors["b"])
    ]
    explained = [LinearRegression().fit(x := np.hstack(dummies[:n]), values).score(x, values) for n in (1, 2, 3)]
    shares = milestone.variance_shares(factors, values)
    assert shares[["factor", "df"]].to_numpy().tolist() == [["a", 2], ["b", 3], ["a × b", 6], ["residual", 188]]
    assert shares["share"].tolist() == pytest.approx(np.diff([0, *explained, 1]))


def test_a_milestone_that_few_reach_gets_words(lab_store):
    with pytest.raises(AnalysisError, match="0 were followed for longer; 15 of each"):
        cohort_survey(lab_store.cohort("LAB"), "OS", 10.0)
