"""Our survival statistics against R's on 176 real pancreatic tumours, to 1e-6."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from core.methods.covariates import design
from core.methods.grouping import by_value
from core.stats.concordance import concordance
from core.stats.cox import cox_scan, fit_cox, proportional_hazards_p
from core.stats.kaplan_meier import kaplan_meier, restricted_mean, restricted_mean_difference
from core.stats.log_rank import log_rank, log_rank_many
from core.stats.multiplicity import benjamini_hochberg
from core.stats.outcome import Outcome
from core.stats.score_test import score_z
from precompute.ingest.importer import import_folder


def assert_exact(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-6, atol=0)


@pytest.fixture(scope="module")
def data(expected):
    return expected("survival/input")


@pytest.fixture(scope="module")
def outcome(data):
    return Outcome(data["time"].to_numpy(float), data["event"].to_numpy(bool))


def genes_of(data, reference):
    return data[reference["gene"]].to_numpy().T


def test_cox_scan(data, outcome, expected):
    r = expected("survival/cox_univariate")
    ours = cox_scan(genes_of(data, r), outcome)
    assert_exact(np.log(ours["hr"]) / ours["sd"], r["coef"])
    assert_exact(ours["se"] / ours["sd"], r["se"])
    assert_exact(ours["ci_low"] ** (1 / ours["sd"]), r["hr_lower"])
    assert_exact(ours["ci_high"] ** (1 / ours["sd"]), r["hr_upper"])
    assert_exact(ours["z"], r["wald_z"])
    assert_exact(ours["p"], r["lrt_p"])
    assert_exact(benjamini_hochberg(r["wald_p"].to_numpy()), r["wald_q"])


def test_single_models_and_proportional_hazards(data, outcome, expected):
    r = expected("survival/cox_univariate")
    models = [fit_cox(values[None], outcome) for values in genes_of(data, r)]
    assert_exact([model.loglik for model in models], r["loglik"])
    assert_exact([proportional_hazards_p(model) for model in models], r["zph_km_p"])
    assert_exact(score_z(genes_of(data, r).T, outcome)[0], r["breslow_score_z"])


def test_heavy_ties(data, outcome, expected):
    r, tied = expected("survival/heavy_ties"), Outcome(np.ceil(outcome.time / 90), outcome.event)
    values = genes_of(data, r)
    ours = cox_scan(values, tied)
    assert_exact(np.log(ours["hr"]) / ours["sd"], r["coef"])
    assert_exact(ours["se"] / ours["sd"], r["se"])
    assert_exact(score_z(values.T, tied)[0], r["breslow_score_z"])
    labels = np.where(values > np.median(values, axis=1, keepdims=True), 1, -1).astype(np.int8)
    assert_exact(log_rank_many(labels.T, tied)[0], r["logrank_chisq"])
    assert_exact([concordance(row, tied) for row in values], r["c_index"])


def test_adjusted_cox_merges_sparse_stages_as_the_reference_does(data, outcome, expected):
    r = expected("survival/cox_adjusted").query("model == 'age_stage_groups' and term == 'gene'")
    stage = data["stage"].map({1: "I", 2: "II", 3: "III", 4: "IV"}).astype(pd.CategoricalDtype(ordered=True))
    adjustment = design(data.assign(stage=stage), ["age", "stage"])
    known = adjustment.complete
    terms, values = adjustment.terms[:, known], genes_of(data, r)[:, known]
    ours = cox_scan(values, outcome[known], terms)
    assert ours["n"].tolist() == r["n"].tolist()
    assert_exact(np.log(ours["hr"]) / ours["sd"], r["coef"])
    assert_exact(ours["se"] / ours["sd"], r["se"])
    assert_exact(
        [proportional_hazards_p(fit_cox(np.vstack([terms, v]), outcome[known])) for v in values], r["zph_km_p"]
    )


def test_log_rank(data, outcome, expected):
    r = expected("survival/logrank_median_split")
    high = np.array([by_value(values, outcome).codes for values in genes_of(data, r)])
    tests = [log_rank(outcome, codes) for codes in high]
    assert high.sum(axis=1).tolist() == r["n_high"].tolist()
    assert_exact([test.chi2 for test in tests], r["chisq"])
    assert_exact([test.p for test in tests], r["p"])
    assert_exact(np.log(cox_scan(high, outcome, grouped=True)["hr"]), r["cox_coef"])

    r, staged = expected("survival/logrank_stage"), data["stage"].notna().to_numpy()
    test = log_rank(outcome[staged], data["stage"].to_numpy()[staged])
    assert_exact(test.expected, r["expected"])
    assert_exact([test.chi2, test.df, test.p], r.loc[0, ["chisq", "df", "p"]].astype(float))


@pytest.fixture(scope="module")
def met_curves(data, outcome):
    high = (data["MET"] > data["MET"].median()).to_numpy()
    return {"high": kaplan_meier(outcome[high]), "low": kaplan_meier(outcome[~high])}


@pytest.mark.parametrize("group", ["high", "low"])
def test_kaplan_meier(met_curves, expected, group):
    curve = met_curves[group]
    r, at_risk, median = (
        expected(f"survival/km_{name}").query(f"group == {group!r}") for name in ("table", "at_risk", "median")
    )
    counts = np.array([curve.time, curve.n_at_risk, curve.n_events, curve.n_censored]).T
    assert counts.tolist() == r[["time", "n_risk", "n_event", "n_censor"]].to_numpy().tolist()
    assert_exact(curve.survival, r["survival"])
    fallen = curve.survival < 1
    assert_exact(np.array([curve.se, curve.lower, curve.upper]).T[fallen], r[["se", "lower", "upper"]][fallen])
    assert curve.at_risk(at_risk["time"].to_numpy()).tolist() == at_risk["n_risk"].tolist()
    assert curve.median == median["median"].item()


def test_restricted_mean(met_curves, expected):
    for r in expected("survival/rmst").itertuples():
        assert_exact(restricted_mean(met_curves["high"], r.horizon), (r.rmst_high, r.se_high))
        ours = restricted_mean_difference(met_curves["high"], met_curves["low"], r.horizon)
        assert_exact([ours.difference, ours.ci_low, ours.ci_high, ours.p], [r.difference, r.lower, r.upper, r.p])


def test_concordance(data, outcome, expected):
    r = expected("survival/concordance")
    assert_exact([concordance(values, outcome) for values in genes_of(data, r)], r["c_index"])


def test_import_and_command_line_keep_the_agreement(data, expected, store, tmp_path, run):
    r = expected("survival/cox_univariate").set_index("gene")
    (folder := tmp_path / "R").mkdir()
    clinical = data[["patient", "time", "event", "age", "sex", "stage"]]
    clinical.rename(columns={"time": "OS.time", "event": "OS"}).to_csv(folder / "clinical.csv", index=False)
    data[["patient", *r.index]].to_csv(folder / "expression.csv", index=False)
    import_folder(store, folder)

    plain = run(store, "scan", "R").table.set_index("feature").loc[r.index]
    assert_exact(plain["hr"], np.exp(r["coef"] * data[r.index].std()))
    assert_exact(plain["p"], r["lrt_p"])
    r = expected("survival/cox_adjusted").query("model == 'age_stage_groups' and term == 'gene'").set_index("gene")
    adjusted = run(store, "scan", "R", "--adjust", "age,stage").table.set_index("feature").loc[r.index]
    assert_exact(adjusted["z"], r["coef"] / r["se"])
