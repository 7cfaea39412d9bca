"""Stored answers of R's survival and metafor, written by r_reference.R. Cox fits use Efron ties."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.stats.concordance import concordance
from core.stats.cox import cox_scan, firth_estimate, fit_cox, proportional_hazards_p
from core.stats.kaplan_meier import kaplan_meier, restricted_mean
from core.stats.log_rank import log_rank, log_rank_many
from core.stats.multiplicity import benjamini_hochberg, holm
from core.stats.outcome import Outcome
from core.stats.pooling import random_effects

R = json.loads(Path(__file__).with_name("r_reference.json").read_text())


@pytest.fixture(params=["few_ties", "heavy_ties", "heavy_censoring"])
def case(request):
    r = R[request.param]
    data = {name: np.array(values, dtype=float) for name, values in r["data"].items()}
    return r, data, Outcome(data["time"], data["event"] == 1)


def test_adjusted_cox(case):
    r, data, outcome = case
    row = cox_scan(data["x"][None], outcome, data["age"][None]).iloc[0]
    assert_allclose([np.log(row.hr), row.se], np.array([r["coef"], r["se"]]) * data["x"].std(ddof=1), rtol=1e-6)
    assert_allclose(row.p, r["p"], rtol=1e-6)
    model = fit_cox(np.array([data["age"], data["x"]]), outcome)
    assert_allclose(
        [model.coef[1], model.se[1], proportional_hazards_p(model)], [r["coef"], r["se"], r["zph_p"]], rtol=1e-6
    )


def test_groups_get_profile_likelihood_intervals(case):
    r, data, outcome = case
    row = cox_scan(data["group"][None], outcome, data["age"][None], grouped=True).iloc[0]
    assert_allclose(
        [row.hr, row.ci_low, row.ci_high], np.exp([r["group_coef"], r["group_low"], r["group_high"]]), rtol=1e-6
    )


def test_a_group_without_events_keeps_its_p_and_one_limit(case):
    r, data, outcome = case
    row = cox_scan(data["spared"][None], outcome, data["age"][None], grouped=True).iloc[0]
    assert np.isnan([row.hr, row.ci_low, row.z]).all()
    assert_allclose([row.ci_high, row.p], [np.exp(r["spared_high"]), r["spared_p"]], rtol=1e-6)
    assert "no events in one group" in row.note
    # Both sides search numerically on a flat peak.
    assert_allclose(firth_estimate(data["spared"][None], outcome), r["firth"], rtol=1e-4)


def test_log_rank_and_concordance(case):
    r, data, outcome = case
    labels = (2 * data["group"] - 1).astype(np.int8)[:, None]
    assert_allclose(
        [log_rank(outcome, data["group"]).chi2, log_rank_many(labels, outcome).item()], r["log_rank"], rtol=1e-9
    )
    assert_allclose(log_rank(outcome, np.searchsorted([-0.5, 0.5], data["x"])).chi2, r["log_rank_three"], rtol=1e-9)
    assert_allclose(concordance(data["x"], outcome), r["concordance"], rtol=1e-9)


def test_kaplan_meier_and_restricted_mean(case):
    r, _, outcome = case
    curve = kaplan_meier(outcome)
    assert_allclose(curve.survival, r["survival"], rtol=1e-9)
    fallen = curve.survival < 1
    assert_allclose(
        np.array([curve.lower, curve.upper])[:, fallen], np.array([r["lower"], r["upper"]], float)[:, fallen], rtol=1e-9
    )
    assert_allclose(restricted_mean(curve, 500), r["rmst"], rtol=1e-9)
    assert_allclose(curve.median, np.array(r["median"], float))


def test_medians_of_curves_that_rest_on_one_half():
    assert kaplan_meier(Outcome(np.arange(1.0, 5), np.ones(4, bool))).median == R["even_median"]
    assert kaplan_meier(Outcome(np.array([1.0, 2, 5, 9]), np.arange(4) < 2)).median == R["resting_median"]


def test_pooling():
    r = R["pooling"]
    ours = random_effects(np.array(r["log_hr"]), np.array(r["se"]))
    assert_allclose(
        [ours.hr, ours.ci_low, ours.ci_high, ours.prediction_low, ours.prediction_high], r["limits"], rtol=1e-9
    )
    assert_allclose(ours.i_squared, r["i_squared"], rtol=1e-9)


def test_corrections_skip_what_was_not_tested():
    r = R["corrections"]
    p = np.array([np.nan, *r["p"]])
    assert_allclose(benjamini_hochberg(p), [np.nan, *r["bh"]], rtol=1e-12)
    assert_allclose(holm(p), [np.nan, *r["holm"]], rtol=1e-12)
