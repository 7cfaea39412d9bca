"""The measures of accuracy, against R's survival package and scikit-survival."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from numpy.testing import assert_allclose
from sksurv import metrics
from sksurv.util import Surv

from core.stats.accuracy import Yardstick, baseline_hazard, calibration
from core.stats.concordance import concordance, concordance_interval, shuffled_sd
from core.stats.outcome import Outcome
from tests.simulate import survival

TIMES = np.linspace(200, 2000, 10)


def test_with_tied_times_and_risks_against_r():
    r = json.loads((Path(__file__).parent / "accuracy.json").read_text())
    risk, outcome = np.array(r["risk"]), Outcome(np.array(r["time"], dtype=float), np.array(r["event"]) == 1)
    found, times = concordance_interval(risk, outcome), np.array([5.0, 15, 25])
    assert_allclose([found.c_index, found.se], [*r["c_index"], *r["se"]], rtol=1e-9)
    assert_allclose(Yardstick.of(outcome, times).uno_c(risk), r["uno_c"], rtol=1e-9)
    assert_allclose(baseline_hazard(risk, outcome, times), r["baseline_hazard"], rtol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_test_part_against_scikit_survival(seed):
    """Times are untied: scikit-survival weights an event by the censoring at its time, and we by that just before."""
    random = np.random.default_rng(seed)
    risk = random.normal(size=300).round(1)
    outcome, test = survival(random, risk), random.random(300) < 0.4
    predicted = np.exp(-np.outer(np.exp(risk[test]), TIMES / 1500))
    everyone, ours = Surv.from_arrays(outcome.event, outcome.time), Yardstick.of(outcome, TIMES)[test]
    pair = everyone, everyone[test]
    assert_allclose(ours.uno_c(risk[test]), metrics.concordance_index_ipcw(*pair, risk[test], tau=TIMES[-1])[0])
    assert_allclose(ours.auc(risk[test]), metrics.cumulative_dynamic_auc(*pair, risk[test], TIMES)[0])
    assert_allclose(ours.integrated_brier(predicted), metrics.integrated_brier_score(*pair, predicted, TIMES))


def test_the_shuffled_sd_is_that_of_every_order():
    risk, outcome = (
        np.array([0.0, 0, 1, 2, 2, 3, 5]),
        Outcome(np.array([1.0, 2, 2, 2, 3, 4, 4]), np.array([0, 1, 1, 0, 1, 0, 1]) == 1),
    )
    assert shuffled_sd(risk, outcome) == pytest.approx(
        np.std([concordance(np.array(r), outcome) for r in permutations(risk)])
    )


def test_an_external_p_holds_with_few_events():
    random = np.random.default_rng(0)
    outcome = Outcome(random.uniform(1, 3000, 300), np.arange(300) < 12)
    p = np.array([concordance_interval(random.normal(size=300), outcome).p for _ in range(4000)])
    assert 0.02 < np.mean(p < 0.05) < 0.06
    assert np.mean(p < 0.001) < 0.003


def test_nothing_is_scored_beyond_follow_up():
    outcome = Outcome(np.arange(1.0, 41) * 20, np.arange(40) % 2 == 0)
    yardstick = Yardstick.of(outcome, TIMES)
    assert np.array_equal(np.isnan(yardstick.auc(-outcome.time)), TIMES >= 800)
    assert np.isnan(yardstick.integrated_brier(np.full((40, 10), 0.5)))
    assert calibration(np.linspace(0, 1, 40), outcome, 1000)["observed"].isna().all()


def test_true_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    risk = random.normal(size=4000)
    outcome, predicted = survival(random, risk), np.exp(-np.exp(risk) * 1000 / 1500)
    groups = calibration(predicted, outcome, 1000)
    assert groups["n"].tolist() == [800] * 5
    assert_allclose(groups["observed"], groups["predicted"], atol=0.04)
    best = outcome[predicted > np.quantile(predicted, 0.8)]
    assert groups["observed"].iloc[-1] == pytest.approx(KaplanMeierFitter().fit(best.time, best.event).predict(1000))
    assert len(calibration(np.full(4000, 0.5), outcome, 1000)) == 1
