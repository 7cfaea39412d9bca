"""Hazard follows stage alone, and expression only echoes it. Where stage is blank, the echo is not a gain."""

import numpy as np
import pandas as pd
import pytest

from components.model_words import verdict
from core.atlas.store import Store
from core.methods import classifiers, forest_comparison, forest_features, milestone
from core.methods.clinical_terms import gain_patients
from core.queries.fetching import computed
from core.queries.forests import forest_results
from core.queries.leaderboard import Board
from core.queries.milestone import cohort_survey
from core.queries.models import cohort_models
from core.recipes.forests import SubtypeForests
from core.recipes.predictions import choose_splits
from core.stats.outcome import Outcome
from precompute.ingest.importer import import_folder
from tests.simulate import survival

N, N_STAGED = 500, 300
GENES = ["MKI67", "ESR1", "TP53", "KRAS", "EGFR", "MYC", "PTEN", "BRAF"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("echo") / "ECHO"
    stage, ids = random.integers(0, 4, N), [f"P{number:03}" for number in range(N)]
    outcome = survival(random, stage - 1.5, rounding=1)
    folder.mkdir()
    clinical = {"patient": ids, "OS": outcome.event.astype(int), "OS.time": outcome.time}
    pd.DataFrame({**clinical, "stage": np.where(np.arange(N) < N_STAGED, (stage + 1).astype(str), "")}).to_csv(
        folder / "clinical.tsv", sep="\t", index=False
    )
    values = 6 + stage + random.normal(size=(len(GENES), N))
    pd.DataFrame(values, GENES, ids).to_csv(folder / "expression.tsv", sep="\t")
    choose_splits(cohort := import_folder(Store(tmp_path_factory.mktemp("echo_store")), folder), 10)
    return cohort


def test_the_benchmark_and_the_leaderboard(cohort):
    models = cohort_models(cohort, None, computed)
    summary = models.summary()
    combined = summary.query("features == 'clinical+expression'")
    assert (combined["c_index"] > summary["c_index"][0] + 0.04).all()
    assert (combined["gain"] < 0.015).all() and (combined["gain_n"] == N_STAGED).all()
    assert "No molecular layer clearly adds" in str(verdict(summary, "ECHO"))

    board = Board.of(cohort, "expression", None)
    risk = board.population.molecular().mean(axis=1)
    board.submit("Mean", board.wanted().assign(risk=lambda rows: rows["patient"].map(risk)))
    table = board.table(models).set_index(["name", "method"])
    assert table.loc[("clinical+expression", "lasso_cox"), "gain"] == combined["gain"].iloc[0]
    assert table.loc[("Mean", "submitted"), "gain"] < 0.015


def test_the_forests(cohort, monkeypatch):
    monkeypatch.setattr(forest_comparison, "N_TREES", 50)
    monkeypatch.setattr(forest_features, "subtype_indicators", lambda values, _: values.mean(axis=0)[:, None])
    (recipe := SubtypeForests(cohort, "OS")).get()
    clinical, *others = forest_results((recipe,)).summary.to_dict("records")
    for row in others:
        assert row["c_index"] > clinical["c_index"] + 0.03
        assert row["gain"] < 0.015 and row["gain_n"] == N_STAGED


def test_the_milestone(cohort, monkeypatch):
    monkeypatch.setattr(classifiers, "CLASSIFIERS", {"DDA": classifiers.CLASSIFIERS["DDA"]})
    monkeypatch.setattr(milestone, "SIZES", (10,))
    for recipe in (survey := cohort_survey(cohort, None)).possible:
        recipe.get()
    clinical, _, combined = survey.summary().to_dict("records")
    assert combined["auc"] > clinical["auc"] + 0.04
    assert combined["gain"] < 0.015
    answered = np.logical_or(*milestone.answers(cohort.patients("OS").outcome, combined["years"]))
    assert combined["gain_n"] == answered[:N_STAGED].sum()


@pytest.mark.parametrize(("n_known", "n_scored"), [(10, 10), (9, 0)])
def test_a_gain_needs_ten_events_with_every_clinical_value(n_known, n_scored):
    terms = np.where(np.arange(20) < n_known, 1.0, np.nan)[:, None]
    assert gain_patients(terms, Outcome(np.arange(20.0), np.ones(20, bool))).sum() == n_scored
