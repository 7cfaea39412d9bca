"""The forest beside scikit-survival's on real cohorts, and its pipelines on shuffled outcomes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sksurv.util import Surv

from core.methods import classifiers, forest_comparison, milestone
from core.methods.forest_comparison import fold_concordances
from core.methods.set_index import standardise
from core.queries.fetching import computed
from core.queries.subtypes import cohort_subtypes, likelihood_ratio_p
from core.recipes.forests import ModuleForests, SubtypeForests
from core.recipes.milestone import milestone_recipes
from core.stats.parallel import silent
from core.stats.resampling import resampled_t_test
from tests.forest.real_sets import held_out_c, shipped_sets
from tests.simulate import survival

pytestmark = pytest.mark.validation


def shuffled(cohort, seed):
    """The same cohort with its follow-up dealt out at random. Nothing computed on it may be stored."""
    copy, follow_up = replace(cohort), cohort.follow_up
    copy.__dict__["follow_up"] = follow_up.sample(frac=1, random_state=seed).set_axis(follow_up.index)
    return copy


def mean_c_indices(recipe):
    risks, everyone = recipe.compute(silent)["risks"], recipe.cohort.patients(recipe.endpoint)
    for (_, _, features), rows in risks.groupby(["subject", "rival", "features"]):
        outcome = everyone.outcome[everyone.ids.get_indexer(rows["patient"])]
        yield features, np.nanmean(fold_concordances(rows["risk"].to_numpy(), outcome, rows["fold"].to_numpy()))


def test_held_out_c_matches_scikit_survivals(real_store):
    sets = list(shipped_sets())
    for name, layer in (("LUAD", "protein"), ("PAAD", "mirna"), ("BRCA", "immune")):
        cohort = real_store.cohort(name)
        patients = cohort.patients(cohort.endpoint(), layer)
        values = standardise(cohort.layer(layer).values[:, patients.columns].astype(float)).T
        sets.append((f"{name} {layer}", values, Surv.from_arrays(patients.outcome.event, patients.outcome.time)))
    scores = {name: held_out_c(values, y, n_trees=100, n_rounds=2) for name, values, y in sets}
    print(*(f"{name}: ours {ours:.3f}, theirs {theirs:.3f}" for name, (ours, theirs) in scores.items()), sep="\n")
    ours, theirs = np.mean(list(scores.values()), axis=0)
    print(f"mean: ours {ours:.4f}, theirs {theirs:.4f}")
    assert ours == pytest.approx(theirs, abs=0.01)


def test_forests_on_modules_find_nothing(real_store):
    runs = [ModuleForests(shuffled(real_store.cohort("PAAD"), seed), "OS", sets="C2_CGP") for seed in range(6)]
    c_indices = pd.DataFrame([row for recipe in runs for row in mean_c_indices(recipe)]).groupby(0)[1].mean()
    print(c_indices.round(3).to_string())
    assert c_indices["modules"] == pytest.approx(0.5, abs=0.03)
    assert c_indices.drop("modules").mean() == pytest.approx(0.5, abs=0.03)


def test_forests_on_subtypes_find_nothing(real_store):
    runs = [SubtypeForests(shuffled(real_store.cohort("PAAD"), seed), "OS") for seed in range(2)]
    c_indices = [
        c_index
        for recipe in runs
        for features, c_index in mean_c_indices(recipe)
        if "+" not in features and features != "clinical"
    ]
    print(f"subtypes: C = {np.mean(c_indices):.3f}")
    assert np.mean(c_indices) == pytest.approx(0.5, abs=0.03)


def test_subtypes_differ_in_survival_no_more_often_than_chance(real_store):
    found, p = cohort_subtypes(real_store.cohort("LUAD"), computed).found, []
    for seed in range(100):
        noise = shuffled(found[0].cohort, seed)
        p += [likelihood_ratio_p(noise, one.layer, replace(one, cohort=noise).curves("OS")) for one in found]
    print(f"subtypes: p < 0.05 for {np.mean(np.array(p) < 0.05):.1%} of {len(p)}")
    assert np.mean(np.array(p) < 0.05) == pytest.approx(0.05, abs=0.025)


def test_the_milestones_classifiers_find_nothing(real_store, monkeypatch):
    monkeypatch.setattr(milestone, "SIZES", (20,))
    monkeypatch.setattr(classifiers, "N_TREES", 20)
    means = []
    for seed in range(10):
        recipe = milestone_recipes(shuffled(real_store.cohort("LUAD"), seed), "OS")[1]
        means.append(recipe.compute(silent)["table"].query("model == 'molecular'")["auc"].mean())
    print(f"{recipe.title}: AUC {np.mean(means):.3f}")
    assert np.mean(means) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("n", [60, 200])
def test_ten_folds_rarely_claim_that_noise_predicts(n, monkeypatch):
    monkeypatch.setattr(forest_comparison, "N_TREES", 50)
    monkeypatch.setattr(classifiers, "CLASSIFIERS", {"itself": lambda x, y, new: new @ (x[y].mean(0) - x[~y].mean(0))})
    random, tests = np.random.default_rng(0), {"forest": [], "milestone": []}
    for run in range(200):
        noise, outcome = random.normal(size=(n, 5)), survival(random, np.zeros(n))
        folds, risk = forest_comparison.draw_folds(outcome.event, run), np.empty(n)
        for fold in range(10):
            risk[folds == fold] = forest_comparison.held_out_risk(noise, outcome, folds != fold, run)[0]
        tests["forest"].append(fold_concordances(risk, outcome, folds))
        tests["milestone"].append(milestone.survey(noise, np.empty((n, 0)), outcome, 3)["auc"].to_numpy())
    for name, runs in tests.items():
        found = [resampled_t_test(values, null=0.5, test_share=0.1) for values in runs]
        claims = sum(test.p < 0.05 and test.mean > 0.5 for test in found)
        print(f"{name}, {n} patients: better than guessing in {claims} of {len(runs)} runs")
        assert claims <= binom.ppf(0.99, len(runs), 0.025)
