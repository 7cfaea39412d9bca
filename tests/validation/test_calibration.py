"""Real cohorts with their outcomes shuffled: whatever is found here is false."""

import numpy as np
import pytest
from scipy.stats import binom

from core.methods import cges, gsea, pcm
from core.methods.covariates import CLINICAL
from core.methods.feature_scan import MAX_Q, scan_features
from core.methods.set_index import standardise
from core.recipes.composites import CompositeScreen
from core.recipes.modules import ModuleScores, PrognosticModules
from core.recipes.scan import STANDARD_ADJUSTMENT
from core.recipes.set_inputs import usable_expression
from core.stats.cox import cox_scan
from precompute.ingest.importer import import_folder

pytestmark = pytest.mark.validation
COHORTS = ["PAAD", "LUAD", "BRCA"]


def shuffles(patients, n_runs):
    """Covariates move with the outcome."""
    random = np.random.default_rng(99)
    for _ in range(n_runs):
        order = random.permutation(len(patients.ids))
        yield patients.outcome[order], patients.covariates.iloc[order]


def assert_lists_rarely_fill(label, called):
    """Fails if one run in ten is not credible as the true rate."""
    print(f"{label}: a list with an entry in {sum(called)} of {len(called)} runs")
    assert sum(called) <= binom.ppf(0.99, len(called), 0.1)


def assert_about_five_percent(label, shares):
    error = np.std(shares) / np.sqrt(len(shares))
    print(f"{label}: p < 0.05 for {np.mean(shares):.1%} (standard error {error:.1%}, {len(shares)} runs)")
    assert abs(np.mean(shares) - 0.05) <= 0.015 + 2 * error


@pytest.mark.parametrize("adjust", [(), STANDARD_ADJUSTMENT], ids=["plain", "adjusted"])
@pytest.mark.parametrize("layer_name", ["expression", "mutations", "copy_number", "mirna", "protein", "immune", "arms"])
@pytest.mark.parametrize("name", COHORTS)
def test_features(real_store, name, layer_name, adjust, request):
    cohort = real_store.cohort(name)
    layer, patients = cohort.layer(layer_name), cohort.patients(cohort.endpoint(), layer_name)
    values = layer.values[layer.features["expressed"].to_numpy()]
    shares, called = [], []
    for outcome, covariates in shuffles(patients, 30 if adjust else 100):
        table = scan_features(values, patients.columns, outcome, covariates, adjust=adjust, grouped=layer.kind.grouped)
        shares.append((table["p"].dropna() < 0.05).mean())
        called.append((table["q"] <= MAX_Q).any())
    label = f"{name} {layer_name}{' adjusted' * bool(adjust)}"
    assert_lists_rarely_fill(label, called)
    if label == "LUAD mutations adjusted":
        request.applymarker(pytest.mark.xfail(reason="a known gap: see docs/accuracy.md", strict=True))
    assert_about_five_percent(label, shares)


@pytest.mark.parametrize("adjust", [(), STANDARD_ADJUSTMENT, CLINICAL], ids=["plain", "age and stage", "clinical"])
@pytest.mark.parametrize(("name", "layer_name"), [("CHOL", "expression"), ("KIRP", "mirna"), ("ACC", "mutations")])
def test_lists_of_cohorts_with_few_events(store, test_data, name, layer_name, adjust):
    """Here p runs high, as R's does. The claims rest on q, which must not."""
    cohort = import_folder(store, test_data / "data/tcga" / name)
    layer, patients = cohort.layer(layer_name), cohort.patients("OS", layer_name)
    values = layer.values[layer.features["expressed"].to_numpy()]
    tables = [
        scan_features(values, patients.columns, outcome, covariates, adjust=adjust, grouped=layer.kind.grouped)
        for outcome, covariates in shuffles(patients, 100)
    ]
    label = f"{name} {layer_name} {','.join(adjust) or 'plain'}"
    print(f"{label}: p < 0.05 for {np.mean([(table['p'].dropna() < 0.05).mean() for table in tables]):.1%}")
    assert_lists_rarely_fill(label, [(table["q"] <= MAX_Q).any() for table in tables])


@pytest.mark.parametrize("name", COHORTS)
def test_continuous_module_scores(real_store, name):
    cohort = real_store.cohort(name)
    scores, patients = ModuleScores(cohort).get().array("scores"), cohort.patients(cohort.endpoint(), "expression")
    tables = [scan_features(scores, patients.columns, *shuffle) for shuffle in shuffles(patients, 50)]
    assert_about_five_percent(f"{name} MPS", [(table["p"].dropna() < 0.05).mean() for table in tables])
    assert_lists_rarely_fill(f"{name} MPS", [(table["q"] <= MAX_Q).any() for table in tables])


@pytest.mark.parametrize("name", COHORTS)
def test_prognostic_modules(real_store, name):
    cohort = real_store.cohort(name)
    recipe = PrognosticModules(cohort, cohort.endpoint())
    folded, patients = recipe.folded().among(recipe.patients.columns), recipe.patients
    tables = [pcm.find_pcms(folded, outcome) for outcome, _ in shuffles(patients, 40 if name == "PAAD" else 15)]
    print(
        f"{name}: the paper's criteria pass {np.mean([t['published_criteria'].sum() for t in tables]):.0f} sets a run"
    )
    assert_lists_rarely_fill(f"{name} PCMs", [table["prognostic"].any() for table in tables])


@pytest.mark.parametrize(("name", "adjust"), [("PAAD", ()), ("LUAD", ()), ("PAAD", STANDARD_ADJUSTMENT)])
def test_composite_scores(real_store, name, adjust):
    """Every 20th set of the catalogue, so that many runs fit in a few minutes."""
    recipe = CompositeScreen(real_store.cohort(name), "OS", adjust)
    expression, (patients, terms, _) = usable_expression(recipe.cohort), recipe.selection
    sets = recipe.measured(expression.genes, cges.MIN_SET_SIZE).index
    sets, z = sets.subset(np.arange(len(sets)) % 20 == 0), standardise(expression.values[:, patients.columns])
    shares, called, excluding_one, random = [], [], [], np.random.default_rng(99)
    for _ in range(40):
        order = random.permutation(z.shape[1])
        study = cges.Study.of(z, patients.outcome[order], terms[:, order])
        table = cges.screen(study, sets)
        enriched = (
            gsea.enrichment(-np.log10(cox_scan(z, study.outcome)["p"].fillna(1).to_numpy()), sets)["gsea_p"] < 0.05
        )
        shares.append((table["p"] < 0.05).mean())
        called.append((enriched & (table["q"] <= cges.MAX_Q)).any())
        excluding_one.append((table["ci_low"] > 1).mean())
    print(f"{name} CGES: held-out intervals above 1 for {np.mean(excluding_one):.1%} of sets")
    assert np.mean(excluding_one) <= 0.025 + 2 * np.std(excluding_one) / np.sqrt(len(excluding_one))
    assert_about_five_percent(f"{name} CGES{' adjusted' * bool(adjust)}", shares)
    assert_lists_rarely_fill(f"{name} CGES{' adjusted' * bool(adjust)}", called)
