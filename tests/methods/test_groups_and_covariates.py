import numpy as np
import pandas as pd
import pytest

from core.errors import AnalysisError
from core.methods.comparison import compare
from core.methods.covariates import design, merge_sparse_levels
from core.methods.feature_scan import scan_features
from core.methods.grouping import by_level, by_value
from core.methods.tissue import compare_tissues
from core.stats.log_rank import log_rank
from core.stats.multiplicity import benjamini_hochberg
from tests.simulate import correlated_expression, shuffled, survival

STAGES = pd.CategoricalDtype(["I", "II", "III", "IV"], ordered=True)


@pytest.mark.parametrize("cutoff", ["median", "tertiles", "quartiles", "best"])
def test_tied_values_never_straddle_a_split(cutoff):
    random = np.random.default_rng(0)
    values = random.integers(0, 9, 200).astype(float)
    codes = by_value(values, survival(random, np.zeros(200)), cutoff).codes
    assert pd.Series(codes).groupby(values).nunique().max() == 1
    assert (np.diff(codes[np.argsort(values)]) >= 0).all()


def test_a_median_at_the_maximum_still_gives_two_groups():
    values = np.array([0.0] * 10 + [1.0] * 30)
    assert by_value(values, survival(np.random.default_rng(0), np.zeros(40))).codes.sum() == 30


def test_the_best_cutoff_finds_nothing_in_noise_once_corrected():
    random, plain, corrected = np.random.default_rng(1), [], []
    for _ in range(150):
        outcome = survival(random, np.zeros(120))
        groups = by_value(random.normal(size=120), outcome, "best")
        plain.append(log_rank(outcome, groups.codes).p < 0.05)
        corrected.append(groups.corrected_p < 0.05)
    assert np.mean(plain) > 0.25
    assert np.mean(corrected) < 0.09


def test_tiny_groups_and_few_events_are_refused_in_words():
    outcome, covariates = survival(np.random.default_rng(0), np.zeros(40)), pd.DataFrame(index=range(40))
    with pytest.raises(AnalysisError, match=r"Too few patients in the group “High” \(3\)"):
        compare(by_value(np.arange(40.0), outcome, "value", 36), outcome, covariates)
    with pytest.raises(AnalysisError, match="Too few events"):
        compare(by_value(np.arange(40.0), outcome), outcome.censored_at(20), covariates)


def test_sparse_stages_merge_with_a_neighbour():
    stages = pd.Series(["I"] * 2 + ["II"] * 30 + ["III"] * 9 + ["IV"] * 3 + [None], dtype=STAGES)
    assert merge_sparse_levels(stages).value_counts(sort=False).to_dict() == {"I + II": 32, "III + IV": 12}


def test_a_covariate_known_for_under_half_is_left_out():
    covariates = pd.DataFrame({"age": np.arange(40.0), "stage": pd.Series(["I", "IV"] * 9 + [None] * 22, dtype=STAGES)})
    adjustment = design(covariates, ["age", "stage", "grade"])
    assert adjustment.names == ("age",)
    assert adjustment.complete.all()


@pytest.mark.parametrize("grouped", [False, True], ids=["genes", "mutations"])
def test_shuffled_outcomes_give_five_percent_and_empty_lists(grouped):
    random = np.random.default_rng(2)
    values = (
        random.random((500, 250)) < random.uniform(0.02, 0.2, (500, 1))
        if grouped
        else correlated_expression(random, 500, 250)[0]
    )
    outcome, nothing = survival(random, np.zeros(250), rounding=30), pd.DataFrame(index=range(250))
    tables = [
        scan_features(values, np.arange(250), shuffled(outcome, random), nothing, grouped=grouped) for _ in range(60)
    ]
    assert (pd.concat(tables)["p"].dropna() < 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert sum((table["q"] <= 0.05).any() for table in tables) <= 8


def test_matched_normals_are_tested_in_pairs():
    normals = pd.Series(np.arange(12.0) * 10)
    paired = compare_tissues(normals + 1 + np.arange(12) / 100, normals)
    assert paired.name == "Wilcoxon signed-rank, 12 pairs"
    assert paired.p == pytest.approx(0.002526, rel=1e-3)  # R: wilcox.test(1:12, exact = FALSE)
    assert compare_tissues(normals + 1, normals.set_axis(range(20, 32))).p > 0.5


def test_badly_fitting_covariates_do_not_fill_the_list():
    random = np.random.default_rng(3)
    age = random.normal(size=70)
    outcome = survival(random, 1.5 * age - 0.5)
    age[np.argmax(outcome.time)] = 3  # the oldest patient outlives everyone, which the model cannot explain
    covariates, everyone = pd.DataFrame({"age": age}), np.arange(70)
    tables = [
        scan_features(random.normal(size=(2000, 70)), everyone, outcome, covariates, adjust=["age"]) for _ in range(30)
    ]
    assert (pd.concat(tables)["p"] < 0.05).mean() > 0.09
    assert sum((benjamini_hochberg(table["p"].to_numpy()) <= 0.05).any() for table in tables) > 12
    assert sum((table["q"] <= 0.05).any() for table in tables) <= 5


def test_curves_merge_sparse_stages():
    stages = pd.Series(["I"] * 20 + ["II"] * 30 + ["III"] * 4 + ["IV"] * 5, dtype=STAGES)
    groups = by_level(stages)
    assert (groups.labels, np.bincount(groups.codes).tolist()) == (("I", "II", "III + IV"), [20, 30, 9])
