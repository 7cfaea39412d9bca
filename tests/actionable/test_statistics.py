"""The new statistics against R and SciPy, and on data without an effect."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from core.methods.co_occurrence import co_occurrence
from core.methods.substitutions import TRINUCLEOTIDES, classified, transition_ratio
from core.stats.association import FIELDS, stratified_association
from core.stats.proportions import exact_interval, number_to_screen

R = json.loads((Path(__file__).parent / "r_reference.json").read_text())


def association(first, second, stratum):
    row = stratified_association(np.array(first, np.int8), np.array([second], np.int8), np.array([stratum], np.int64))
    return dict(zip(FIELDS, row[0], strict=True))


@pytest.mark.parametrize("case", R["association"])
def test_the_stratified_test_matches_r(case):
    found = association(case["first"], case["second"], case["stratum"])
    assert [found["p"], found["odds_ratio"]] == pytest.approx(case["p"] + case["odds_ratio"], rel=1e-9, abs=0)


def test_one_stratum_is_fishers_test_and_unknowns_are_left_out():
    random = np.random.default_rng(0)
    for n in random.integers(5, 900, 40):
        first, second = (random.choice([-1, 0, 1], n, p=random.dirichlet([1, 4, 3])) for _ in range(2))
        counts = [[((first == a) & (second == b)).sum() for b in (0, 1)] for a in (0, 1)]
        found = association(first, second, np.zeros(n))
        assert found["p"] == pytest.approx(stats.fisher_exact(counts).pvalue, rel=1e-8, abs=0)
        assert found["n"] == np.sum(counts)


def test_intervals_and_numbers_to_screen_match_r():
    hits, n = np.array(R["hits"], float), np.array(R["n"], float)
    assert np.concatenate(exact_interval(hits, n)) == pytest.approx(R["low"] + R["high"], rel=1e-9)
    assert number_to_screen(30, hits / n, chance=0.9)[1:].tolist() == R["screened"]
    assert number_to_screen(30, hits / n) == pytest.approx([np.nan, 15210, 240, 52, 30], nan_ok=True)
    assert np.isnan(exact_interval(np.zeros(1), np.zeros(1))).all()


@pytest.mark.parametrize("wanted", [1, 7, 500])
def test_the_number_to_screen_matches_scipy(wanted):
    shares = np.random.default_rng(wanted).beta(0.5, 0.8, 200).clip(1e-4)
    expected = wanted + stats.nbinom.ppf(0.9, wanted, shares)
    assert number_to_screen(wanted, shares, chance=0.9).tolist() == expected.tolist()


@pytest.mark.parametrize(("n_genes", "scale"), [(3000, 0.03), (150, 0.04)])
def test_genes_that_share_only_burden_are_not_called(n_genes, scale):
    """In busy tumours and in quiet ones. Without strata, the same data give many false pairs."""
    random = np.random.default_rng(n_genes)
    rates = np.outer(random.lognormal(0, 0.7, n_genes), scale * random.lognormal(0, 1.2, 500))
    mutated = (random.random(rates.shape) < 1 - np.exp(-rates)).astype(float)
    burden, same = mutated.sum(axis=0).astype(int), np.zeros(500, np.int64)
    genes = mutated[np.argsort(-mutated.sum(axis=1))[:60]]
    runs = [co_occurrence(genes[i], np.delete(genes, i, axis=0), burden, same) for i in range(len(genes))]
    naive = co_occurrence(genes[0], genes[1:], np.full(500, 10**6), same)
    assert 0.02 < (pd.concat(runs)["p"] < 0.05).mean() < 0.06
    assert np.mean([(run["q"] <= 0.05).any() for run in runs]) <= 0.1
    assert (naive["q"] <= 0.05).mean() > 0.5

    rival = (random.random(500) < 0.4) * (1 - genes[0])
    planted = co_occurrence(genes[0], rival[None], burden + rival.astype(int), same).iloc[0]
    assert planted["p"] < 1e-6
    assert planted["both"] == 0 < planted["expected"]


def test_both_strands_give_one_substitution():
    rows = [("C", "T", "ACG", 3), ("G", "A", "CGT", 2), ("A", "C", "", 4), ("T", "C", "AGA", 1), ("C", "C", "ACA", 9)]
    found = classified(pd.DataFrame(rows, columns=["reference", "alternative", "context", "n"]))
    assert list(found["substitution"]) == ["C>T", "C>T", "T>G", "T>C"]
    assert list(found["trinucleotide"]) == ["A[C>T]G", "A[C>T]G", "", ""]
    assert transition_ratio(found.groupby("substitution")["n"].sum()) == 1.5
    assert len(set(TRINUCLEOTIDES)) == 96
