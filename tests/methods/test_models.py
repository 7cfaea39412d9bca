import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.methods import models
from core.stats.outcome import Outcome
from tests.simulate import shuffled, survival


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    clinical, molecular = random.normal(size=(200, 3)), random.normal(size=(200, 600))
    outcome = survival(random, 0.7 * clinical[:, 0] + 0.8 * molecular[:, 0], rounding=10)
    clinical[random.random(clinical.shape) < 0.05] = np.nan
    molecular[random.random(molecular.shape) < 0.02] = np.nan
    return clinical, molecular, outcome


def test_each_source_of_signal_is_found(data):
    outcome = data[2]
    c_index = {
        name: of.c_index.mean() for name, of in models.evaluate(*data, models.draw_splits(outcome.event, 10)).items()
    }
    assert min(c_index["clinical"], c_index["molecular"]) > 0.6
    assert c_index["combined"] > max(c_index["clinical"], c_index["molecular"]) + 0.03


def test_every_five_splits_hold_each_patient_out_once(data):
    splits = models.draw_splits(data[2].event, 10)
    assert (splits.sum(axis=0) == 2).all()
    assert (splits.sum(axis=1) == 40).all()
    assert (models.draw_splits(data[2].event, 3) == splits[:3]).all()


def test_nothing_about_other_test_patients_reaches_a_prediction(data):
    clinical, molecular, outcome = data
    splits = models.draw_splits(outcome.event, 1)
    test, watched = splits[0], np.flatnonzero(splits[0])[:5]
    others = test & ~np.isin(np.arange(200), watched)
    changed = Outcome(np.where(test, outcome.time[::-1], outcome.time), outcome.event ^ test)
    before = models.evaluate(clinical, molecular, outcome, splits)
    after = models.evaluate(clinical + 9 * others[:, None], molecular + 9 * others[:, None], changed, splits)
    for name, performance in before.items():
        assert np.ptp(performance.risk[watched]) > 0
        assert_allclose(after[name].risk[watched], performance.risk[watched], atol=1e-9)
        assert np.isnan(performance.risk[~test]).all()


def test_shuffled_outcomes_give_a_c_index_of_one_half(data):
    clinical, molecular, outcome = data
    random, runs = np.random.default_rng(1), []
    for _ in range(15):
        noise = shuffled(outcome, random)
        runs.append(models.evaluate(clinical, molecular, noise, models.draw_splits(noise.event, 5)))
    for name in ("clinical", "molecular", "combined"):
        assert np.mean([run[name].c_index for run in runs]) == pytest.approx(0.5, abs=0.03)
