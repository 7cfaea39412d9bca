"""Stored tables, predictions for another cohort, transfer, and the model that a user builds."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from scipy.stats import wilcoxon

from core.errors import AnalysisError
from core.methods.models import draw_splits
from core.queries.applying import apply_model
from core.queries.experiments import transfer_among, transfer_table
from core.queries.fetching import computed, stored
from core.queries.models import ModelName, cohort_models
from core.queries.own_model import own_model
from core.recipes.predictions import choose_splits, model_recipes
from precompute.ingest.importer import import_folder
from tests.models.conftest import N_SPLITS, rewrite
from tests.simulate import write_cohort
from tests.test_panels import draw


def files_of(folder):
    expression = pd.read_csv(folder / "expression.tsv", sep="\t", index_col=0).filter(like="-01A").T
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0)
    return clinical.join(expression.rename(index=lambda sample: sample[:12]))


def test_the_summary_follows_from_the_splits(model_store, run):
    summary = run(model_store, "results", "HOME", "models").table.set_index(["features", "method"])
    splits = run(model_store, "results", "HOME", "model_splits").table
    c_index = splits.pivot(index="split", columns=["features", "method"], values="c_index")
    assert c_index.shape == (N_SPLITS, 10)
    gains, row = (
        c_index["clinical+expression", "lasso_cox"] - c_index["clinical", "lasso_cox"],
        summary.loc["clinical+expression", "lasso_cox"],
    )
    expected = gains.mean(), 2 * gains.median(), wilcoxon(gains, alternative="greater", method="asymptotic").pvalue
    assert_allclose(row[["gain", "gain_somers_d", "gain_wilcoxon_p"]].astype(float), expected)
    assert row["gain_p"] < row["gain_p_holm"] < 0.05
    assert summary.loc["clinical+expression", "forest"]["clinical_c_index"] == pytest.approx(
        c_index["clinical"].mean().max()
    )
    chosen = (
        run(model_store, "results", "HOME", "model_features")
        .table.set_index(["features", "method", "feature"])
        .sort_index()
    )
    assert chosen.loc["expression", "lasso_cox"].loc[["MKI67", "ESR1"], "worse"].tolist() == [1, 0]


def test_unfinished_models_are_shown_without_a_claim(own_store):
    choose_splits(cohort := own_store.cohort("HOME"), 12)
    for recipe in model_recipes(cohort, "OS")[:3]:
        recipe.get()
    partial = cohort_models(cohort, None, stored).summary()
    assert set(partial["splits"]) == {10}
    assert partial[["p_holm", "gain_p_holm"]].isna().all(axis=None)


def test_the_core_set_gives_every_model_the_same_patients(model_store):
    cohort = model_store.cohort("HOME")
    assert set(cohort_models(cohort, None, stored).summary()["n"]) == {240, 220}
    assert set(cohort_models(cohort, None, computed, core=True).summary()["n"]) == {220}


def test_predictions_follow_from_the_coefficients(model_store, folders, run):
    arguments = "predict", "--train", "HOME", "--test", "AWAY", "--model", "expression"
    printed, model = run(model_store, *arguments), run(model_store, *arguments, "--coefficients").table
    away, predictions = files_of(folders / "AWAY"), printed.table.set_index("patient")
    values = away[model["feature"]]
    assert_allclose(
        predictions["risk"], ((values - values.mean()) / values.std()) @ model["coefficient"].to_numpy(), atol=1e-5
    )
    c_index = concordance_index(away["OS.time"], -predictions["risk"], away["OS"])
    assert c_index > 0.7
    assert f"External C-index {c_index:.2f}" in printed.err
    assert predictions["survival"].corr(predictions["risk"], method="spearman") == pytest.approx(-1)


def test_a_clinical_model_keeps_its_units(model_store, folders, run):
    arguments = "predict", "--train", "HOME", "--test", "AWAY", "--model", "clinical"
    model, away = run(model_store, *arguments, "--coefficients").table.set_index("feature"), files_of(folders / "AWAY")
    stage = away["stage"].map({"Stage IA": 1, "Stage IIB": 2, "Stage III": 3, "Stage IV": 4})
    terms = pd.DataFrame({"age": away["age"], "sex: Male": away["sex"] == "MALE"})
    terms = terms.assign(**{f"stage ≥ {name}": stage >= n for n, name in enumerate(("II", "III", "IV"), 2)}).astype(
        float
    )
    expected = ((terms[model.index] - model["mean"]) / model["sd"]) @ model["coefficient"]
    assert_allclose(run(model_store, *arguments).table["risk"], expected, atol=1e-9)


@pytest.mark.parametrize("model", ["clinical+expression", "clinical+expression:forest"])
def test_another_platform_and_missing_genes_are_handled_openly(model_store, run, model):
    away, array = (
        run(model_store, "predict", "--train", "HOME", "--test", test, "--model", model) for test in ("AWAY", "ARRAY")
    )
    assert "ARRAY lacks stage" in array.err
    assert "40 of the 59 features of HOME, so the model was fitted on those alone" in array.err
    assert away.table["risk"].corr(array.table["risk"]) > 0.8


def test_test_outcomes_never_reach_a_prediction(own_store, folders, tmp_path):
    import_folder(own_store, folders / "AWAY")
    folder = write_cohort(tmp_path / "BLIND", seed=1, n_genes=60, n_patients=150, site="BB")
    rewrite(folder, "clinical.tsv", lambda table: table.assign(**{"OS.time": table["OS.time"][::-1].to_numpy()}))
    import_folder(own_store, folder)
    name = ModelName.parse("clinical+mutations")
    away, blind = (
        apply_model(own_store.cohort("HOME"), own_store.cohort(test), name, None) for test in ("AWAY", "BLIND")
    )
    pd.testing.assert_frame_equal(away.predictions, blind.predictions)
    assert "TP53" in set(away.coefficients["feature"])
    assert away.validation.concordance.c_index > blind.validation.concordance.c_index


@pytest.mark.parametrize(
    ("arguments", "fails", "words"),
    [
        ("--train HOME --test TINY", True, "Too few features are shared: TINY measures 7 of the training cohort's 59"),
        ("--train HOME --test AWAY --endpoint DFI", True, "too few events (6)"),
        ("--train HOME --test AWAY --model protein", True, "Protein: not measured in HOME"),
        ("--train HOME --test AWAY --model expression:magic", True, "There is no model called"),
        ("--train AWAY --test ARRAY --calibration", True, "there is no calibration"),
        ("--train AWAY --test ARRAY", False, "150 patients are in AWAY too"),
        ("--train HOME --test ARRAY --endpoint PFI", False, "ARRAY does not record progression-free interval"),
    ],
)
def test_what_cannot_be_predicted_or_tested_gets_words(model_store, run, arguments, fails, words):
    printed = run(model_store, "predict", *arguments.split())
    assert (printed.failed, "External" in printed.err) == (fails, False)
    assert words in printed.err


def test_transfer_agrees_with_predict_and_never_pairs_shared_patients(model_store):
    recipe = transfer_among(model_store.cohorts(), "expression", "OS")
    recipe.get()
    pairs = transfer_table(recipe).set_index(["train", "test"])
    for test in ("AWAY", "ARRAY"):
        applied = apply_model(model_store.cohort("HOME"), model_store.cohort(test), ModelName.parse("expression"), None)
        assert pairs.loc[("HOME", test), "c_index"] == pytest.approx(applied.validation.concordance.c_index)
    assert pairs.loc[("HOME", "AWAY"), "n_matched"] == 120
    assert 0.6 < pairs.loc[("HOME", "AWAY"), "c_index_matched"] != pairs.loc[("HOME", "AWAY"), "c_index"]
    assert pd.isna(pairs.loc[("AWAY", "HOME"), "n_matched"])
    for pair, words in ((("AWAY", "ARRAY"), "share 150 patients"), (("HOME", "TINY"), "Too few features")):
        assert np.isnan(pairs.loc[pair, "c_index"])
        assert words in pairs.loc[pair, "note"]


def test_a_built_model_against_lifelines(model_store, folders):
    built = own_model(
        model_store, model_store.cohort("HOME"), None, genes=["ki-67", "esr1:expression"], sets=[], covariates=["age"]
    )
    frame = files_of(folders / "HOME")[["MKI67", "ESR1", "age", "OS.time", "OS"]]
    expected = np.exp(CoxPHFitter().fit(frame, "OS.time", "OS").params_ * frame.iloc[:, :3].std())
    assert_allclose(built.terms["hr"], expected, rtol=1e-3)
    c_index = [
        CoxPHFitter().fit(frame[~test], "OS.time", "OS").score(frame[test], "concordance_index")
        for test in draw_splits(frame["OS"].to_numpy() == 1, N_SPLITS)
    ]
    assert built.held_out["c_index"] == pytest.approx(np.mean(c_index), abs=1e-3)
    assert built.held_out["gain_ci_low"] > 0


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ({"covariates": ["vital_status"]}, "Only facts known at time zero"),
        ({"covariates": ["grade"]}, "does not record grade"),
        ({"genes": ["BRAF:mutations"]}, "fewer than 5 patients differ"),
        ({"genes": ["MAGEA4"]}, "not expressed"),
        ({"genes": ["TP53"] * 26}, "from 1 to 25"),
    ],
)
def test_a_model_that_cannot_be_built_gets_words(model_store, choice, words):
    with pytest.raises(AnalysisError, match=words):
        own_model(
            model_store, model_store.cohort("HOME"), None, **{"genes": [], "sets": [], "covariates": [], **choice}
        )


def test_a_grade_on_another_scale_is_dropped_openly(store, tmp_path, run):
    for name, grades in (("WORDS", ["Low", "High"]), ("NUMBERS", ["G1", "G3"])):
        folder = write_cohort(tmp_path / name, n_genes=8, n_patients=80, site=name[:2])
        rewrite(folder, "clinical.tsv", lambda table, grades=grades: table.assign(grade=np.resize(grades, len(table))))
        import_folder(store, folder)
    printed = run(store, "predict", "--train", "WORDS", "--test", "NUMBERS", "--model", "clinical", "--coefficients")
    assert "NUMBERS records grade on another scale, so the clinical part has only age, sex, stage." in printed.err
    assert not printed.table["feature"].str.startswith("grade").any()


def test_patients_who_lack_the_features_get_no_prediction_and_no_part_in_the_test(own_store, tmp_path, run):
    def blanked(table):
        table[list(table.filter(like="-01A"))[:20]] = table.filter(like="-01A").iloc[:, :20].where(table["gene"] == "")
        table.loc[table.index[-1], list(table.filter(like="-01A"))[:20]] = 5.0
        return table

    folder = write_cohort(tmp_path / "HOLES", seed=1, n_genes=60, n_patients=150, site="BB")
    rewrite(folder, "expression.tsv", blanked)
    import_folder(own_store, folder)
    printed = run(own_store, "predict", "--train", "HOME", "--test", "HOLES", "--model", "expression")
    rows = printed.table.join(files_of(folder), on="patient")
    lacking, whole = rows[rows["MKI67"].isna()], rows[rows["MKI67"].notna()]
    assert lacking[["risk", "survival"]].isna().all(axis=None) and (lacking["features_known"] < 0.25).all()
    assert (whole["features_known"] == 1).all()
    assert "who get no prediction: 20." in printed.err and "in 130 patients" in printed.err
    (recipe := transfer_among(own_store.cohorts(), "expression", "OS")).get()
    pair = transfer_table(recipe).set_index("test").loc["HOLES"]
    assert pair["n_test"] == 130
    assert pair["c_index"] == pytest.approx(concordance_index(whole["OS.time"], -whole["risk"], whole["OS"]))


def test_calibration_stops_where_the_test_cohorts_follow_up_does(own_store, tmp_path, run):
    def cut(table):
        early = {"OS": table["OS"] * (table["OS.time"] < 500), "OS.time": table["OS.time"].clip(upper=500)}
        return table[["patient", "age", "sex", "stage"]].assign(**early)

    folder = write_cohort(tmp_path / "SHORT", seed=1, n_genes=60, n_patients=200, site="BB")
    rewrite(folder, "clinical.tsv", cut)
    import_folder(own_store, folder)
    arguments = "predict", "--train", "HOME", "--test", "SHORT", "--calibration"
    groups, patients = run(own_store, *arguments).table, files_of(folder)
    assert set(groups["horizon_days"]) == {365.25} and groups["observed"].notna().sum() == 5
    overall = KaplanMeierFitter().fit(patients["OS.time"], patients["OS"]).predict(365.25)
    assert groups["observed"].mean() == pytest.approx(overall, abs=0.01)
    assert groups["predicted"].mean() == pytest.approx(overall, abs=0.06)
    body = draw(own_store, "models-use", "", cohort="HOME", test="SHORT")
    assert_allclose(body.numbers, groups, rtol=1e-5)
    assert_allclose(body.exhibit.figure["data"][0]["y"], groups["observed"], atol=1e-4)
    assert run(own_store, *arguments, "--coefficients").failed
