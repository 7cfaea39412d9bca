import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sksurv.ensemble import RandomSurvivalForest as PeerForest
from sksurv.util import Surv

from core.errors import AnalysisError
from core.stats.concordance import concordance
from core.stats.forest import RandomSurvivalForest
from core.stats.log_rank import log_rank
from core.stats.tree_kernel import LEAF, find_leaves
from core.stats.trees import grow_forest
from core.stats.variable_hunting import hunt_variables
from tests.forest.real_sets import held_out_c, shipped_sets
from tests.simulate import shuffled, survival


def problem(seed=0, n=300, n_features=20):
    """The first three features are harmful."""
    random = np.random.default_rng(seed)
    values = random.normal(size=(n, n_features))
    return values, survival(random, 0.8 * values[:, :3].sum(axis=1), rounding=30)


def structured(outcome):
    return Surv.from_arrays(outcome.event, outcome.time)


def test_a_tree_with_forced_splits_predicts_as_scikit_survivals():
    values, outcome = problem()
    values, settings = (values[:, :2] > 0.3) * 1.0, {"n_estimators": 1, "bootstrap": False, "max_features": None}
    ours, theirs = (kind(**settings).fit(values, structured(outcome)) for kind in (RandomSurvivalForest, PeerForest))
    assert np.array_equal(ours.unique_times_, theirs.unique_times_)
    assert ours.predict(values) == pytest.approx(theirs.predict(values), rel=1e-12)
    assert ours.score(values, structured(outcome)) == pytest.approx(theirs.score(values, structured(outcome)))
    for method in ("predict_survival_function", "predict_cumulative_hazard_function"):
        own, peer = getattr(ours, method), getattr(theirs, method)
        assert own(values, return_array=True) == pytest.approx(peer(values, return_array=True), abs=1e-12)
        assert own(values[:1])[0]([400, 1000]) == pytest.approx(peer(values[:1])[0]([400, 1000]))


def test_held_out_c_is_within_a_hundredth_of_scikit_survivals_on_five_real_sets():
    ours, theirs = np.mean([held_out_c(x, y, n_trees=100, n_rounds=1) for _, x, y in shipped_sets()], axis=0)
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_has_the_largest_log_rank_statistic(seed):
    values, outcome = problem(seed, n=120, n_features=6)
    values = values.round()
    forest = grow_forest(values, outcome, n_trees=1, min_leaf=12, seed=0, n_tried=6, max_depth=1, bootstrap=False)
    sides = [column > cut for column in values.T for cut in np.unique(column)]
    sides = [side for side in sides if 12 <= side.sum() <= 108]
    tests = [log_rank(outcome, side.astype(int)) for side in sides]
    best = sides[np.argmax([np.sum((test.observed - test.expected) ** 2 / test.expected) for test in tests])]
    assert pd.crosstab(best, forest.risk(values)).gt(0).to_numpy().sum() == 2


def test_leaves_and_depth_keep_their_limits():
    values, outcome = problem()
    forest = grow_forest(values, outcome, n_trees=20, min_leaf=9, max_depth=4, seed=0)
    grove = forest.groves[0]
    sizes = np.bincount(find_leaves(grove, forest.codes)[grove.in_bag], minlength=len(grove.feature))
    assert sizes[grove.feature == LEAF].min() == 9
    assert grove.depth.max() == 4


def test_the_numbers_depend_on_the_seed_and_not_on_the_threads(monkeypatch):
    values, outcome = problem()

    def grown(threads, seed):
        monkeypatch.setenv("PROGNOMAP_THREADS", str(threads))
        model = RandomSurvivalForest(170, oob_score=True, random_state=seed).fit(values, outcome)
        return np.concatenate([model.predict(values), model.oob_prediction_, model.permutation_importance()])

    assert np.array_equal(grown(1, 0), grown(3, 0))
    assert not np.array_equal(grown(1, 0), grown(1, 1))


def test_out_of_bag_predictions_are_as_good_as_held_out_ones_and_find_nothing_in_noise():
    (values, outcome), (new_values, new_outcome) = problem(n=600), problem(1, n=2000)
    model = RandomSurvivalForest(200, oob_score=True, random_state=0).fit(values, outcome)
    assert model.oob_score_ == concordance(model.oob_prediction_, outcome)
    assert model.oob_score_ == pytest.approx(model.score(new_values, new_outcome), abs=0.03)
    assert model.oob_score_ > 0.72
    random = np.random.default_rng(0)
    noise = [model.fit(values, shuffled(outcome, random)).oob_score_ for _ in range(10)]
    assert np.mean(noise) == pytest.approx(0.5, abs=0.03)


def test_every_measure_of_importance_finds_the_planted_features():
    values, outcome = problem(n_features=100)
    values[:, -1] = 7
    model = RandomSurvivalForest(300, min_samples_leaf=10, random_state=0).fit(values, outcome)
    importance, depths = model.permutation_importance(), model.minimal_depth()
    hunted = hunt_variables(values, outcome, min_leaf=10, seed=0, n_rounds=10).selected
    assert set(np.argsort(-importance)[:3]) == set(depths.selected[:3]) == set(hunted[:3]) == {0, 1, 2}
    assert importance[-1] == 0 and depths.depth[-1] > depths.threshold and len(hunted) < 15
    together = model.forest_.permutation_importance(np.where(np.arange(100) < 3, 0, -1))
    assert model.forest_.out_of_bag_concordance() - together[0] == pytest.approx(0.5, abs=0.07)


def test_it_works_inside_scikit_learn():
    values, outcome = problem()
    model = clone(RandomSurvivalForest(50, min_samples_leaf=0.03, max_features=0.5, random_state=0))
    assert cross_val_score(model, pd.DataFrame(values).add_prefix("f"), structured(outcome), cv=3).mean() > 0.7


def test_bad_input_is_refused_before_the_kernel():
    values, outcome = problem()
    with pytest.raises(ValueError, match="structured array"):
        RandomSurvivalForest().fit(values, outcome.time)
    with pytest.raises(ValueError, match="min_samples_leaf"):
        RandomSurvivalForest(min_samples_leaf=0).fit(values, outcome)
    with pytest.raises(AnalysisError, match="an outcome for each"):
        RandomSurvivalForest().fit(values[1:], outcome)
    with pytest.raises(AnalysisError, match="out of bag"):
        RandomSurvivalForest(bootstrap=False, oob_score=True).fit(values, outcome)
    with pytest.raises(AnalysisError, match="missing"):
        grow_forest(values * np.nan, outcome, n_trees=1, min_leaf=1, seed=0)
    with pytest.raises(AnalysisError, match="20 features, not 19"):
        grow_forest(values, outcome, n_trees=1, min_leaf=1, seed=0).risk(values[:, 1:])


def test_recipes_and_queries_do_not_import_scikit_learn():
    modules = "core.recipes.forests, core.queries.forests, core.queries.milestone, core.queries.subtypes"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'sklearn' not in sys.modules"], check=True)


def test_it_takes_every_parameter_of_the_peer_that_the_docs_do_not_except():
    excepted = {"max_samples", "max_leaf_nodes", "min_weight_fraction_leaf", "low_memory", "warm_start"}
    parameters = {name: value for name, value in PeerForest().get_params().items() if name not in excepted}
    assert parameters.items() <= RandomSurvivalForest(**parameters).get_params().items()
