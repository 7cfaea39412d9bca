"""Twenty-two things that have gone wrong for the users of survival tools, one test each."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test

from core.delimited import delimited
from core.errors import AnalysisError, InputError, UnknownNameError
from core.methods.grouping import by_value
from core.queries.curves import CurveOptions, feature_curves
from core.queries.fetching import computed
from core.queries.genes import gene_profile, scan_table
from core.queries.search import find_gene
from core.recipes.recipe import Recipe
from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame, stored
from tests.simulate import shuffled
from tests.test_panels import draw, words_of

BARCODES = [f"TCGA-AB-{number:04d}" for number in range(30)]
TP53 = pd.DataFrame({"gene": "TP53", "sample": PATIENTS[:8], "effect": "missense"})


@pytest.fixture(autouse=True)
def without_a_worker(monkeypatch):
    monkeypatch.setattr(Recipe, "get_or_queue", Recipe.get)


def sizes(cohort, gene, layer="mutations", **options):
    curves = feature_curves(cohort, layer, gene, CurveOptions(**options))
    return {group.label: group.n for group in curves.comparison.groups}


def tcga(load, code, endings, **columns):
    samples = [f"{patient}-{ending}" for patient, own in zip(BARCODES, endings, strict=True) for ending in own.split()]
    matrix = matrix_frame(["TP53"], samples)
    return load({"clinical": clinical_frame(BARCODES, type=code, **columns), "expression": matrix}), matrix.iloc[0]


def figure_text(body):
    return json.dumps(body.exhibit.figure, ensure_ascii=False, default=list)


def test_01_unsequenced_patients_are_counted_and_never_wild_type(load, store):
    cohort = load({"mutations": TP53, "sequenced.txt": "\n".join(PATIENTS[:20])})
    assert sizes(cohort, "TP53") == {"Wild type": 12, "Mutated": 8}
    assert "10 patients, left out of both groups" in words_of(draw(store, "gene-curves", "TP53", layer="mutations"))


def test_02_patients_with_only_silent_calls_stay_in_the_denominator(load):
    silent = pd.DataFrame({"gene": "TTN", "sample": PATIENTS[8:25], "effect": "silent"})
    cohort = load({"mutations": pd.concat([TP53, silent])})
    assert sizes(cohort, "TP53") == {"Wild type": 17, "Mutated": 8}
    assert any("inferred from the calls" in line for line in cohort.manifest.understood)


def test_03_denominators_follow_each_samples_panel_and_exports_keep_three_states(load, store):
    panels = pd.DataFrame({"sample": PATIENTS, "panel": ["wide"] * 22 + ["narrow"] * 8})
    lists = {"panel_wide.txt": "TP53\nKRAS\n", "panel_narrow.txt": "KRAS\nNRAS\n", "sequenced.txt": "\n".join(PATIENTS)}
    cohort = load({"mutations": TP53, "sample_panels": panels, **lists})
    assert scan_table(cohort, "mutations", None, (), computed).set_index("feature")["n"].to_dict() == {
        "TP53": 22,
        "KRAS": 30,
        "NRAS": 8,
    }
    exported = pd.read_csv(io.StringIO(delimited(draw(store, "gene-curves", "TP53", layer="mutations").numbers)))
    assert exported["group"].value_counts().to_dict() == {"Wild type": 14, "Mutated": 8, "not assayed": 8}


@pytest.mark.parametrize("order", ["01A 01B", "01B 01A"])
def test_04_a_patient_counts_once_whatever_the_files_order(load, order):
    cohort, values = tcga(load, "LUAD", [order] * 30)
    assert sum(sizes(cohort, "TP53", "expression").values()) == 30
    assert stored(cohort, "expression").iloc[0].tolist() == [values[f"{patient}-01A"] for patient in BARCODES]


def test_05_a_normal_in_the_first_column_is_not_the_tumour(load):
    cohort, values = tcga(load, "LUAD", ["11A 01A"] * 29 + ["11A"])
    assert stored(cohort, "expression").iloc[0].tolist() == [values[f"{patient}-01A"] for patient in BARCODES[:29]]


@pytest.mark.parametrize(
    ("code", "first", "n_patients"), [("LAML", "03A", 30), ("SKCM", "06A", 30), ("LUAD", "06A", 10)]
)
def test_06_each_cancer_has_its_own_sample_types(load, code, first, n_patients):
    cohort, values = tcga(load, code, [first] * 20 + ["06A 01A"] * 10)
    assert cohort.manifest.layers["expression"].patients == n_patients
    assert stored(cohort, "expression").iloc[0, -1] == values[f"{BARCODES[-1]}-01A"]


def test_07_the_time_origin_is_shown(load, store):
    tcga(load, "SKCM", ["06A"] * 30)
    assert "most samples are metastases, taken long after it" in words_of(draw(store, "gene-curves", "TP53"))


def test_08_weak_endpoints_are_flagged_and_none_stands_in_for_another(load, store):
    cohort, _ = tcga(load, "PRAD", ["01A"] * 30, PFI_DAYS=np.arange(30) * 9 + 300, PFI_STATUS=[0, 1] * 15)
    default, overall, lacking = (
        gene_profile(store, "TP53", [cohort], computed, endpoint=e).table.iloc[0] for e in (None, "OS", "DSS")
    )
    assert [(row["endpoint"], row["weak_endpoint"]) for row in (default, overall)] == [("PFI", False), ("OS", True)]
    assert lacking["note"] == "DSS is not recorded" and np.isnan(lacking["p"])


def test_09_an_alias_never_beats_a_symbol_and_an_ambiguous_one_is_asked_about(load, store):
    cohort = load(
        {
            "expression": matrix_frame(["RAD1", "ERCC4", "HER2"]),
            "mutations": TP53.assign(gene="MLL"),
            "panel.txt": "KMT2A\nMLL3\n",
        }
    )
    assert [list(stored(cohort, layer).index) for layer in ("expression", "mutations")] == [
        ["ERBB2", "ERCC4", "RAD1"],
        ["KMT2A", "KMT2C"],
    ]
    assert any("HER2 → ERBB2" in line for line in cohort.manifest.understood)
    assert find_gene(store, "RAD1") == "RAD1"
    with pytest.raises(UnknownNameError, match="KMT2B, KMT2D"):
        find_gene(store, "MLL2")


def test_10_a_date_that_fits_two_genes_is_listed_and_not_guessed(load):
    cohort = load(
        {"expression": matrix_frame(["TP53", "1-Mar", "9-Sep"]), "mutations": TP53, "panel.txt": "TP53\n9-Sep\n"}
    )
    assert [list(stored(cohort, layer).index) for layer in ("expression", "mutations")] == [["SEPTIN9", "TP53"]] * 2
    assert any("turned into dates: 1 (1-Mar)" in line for line in cohort.manifest.dropped)


def test_11_equal_values_stay_together(load):
    values = pd.DataFrame(
        [["TP53", *[0] * 20, *range(1, 11)], ["KRAS", *[0] * 27, 1, 2, 3], ["ACTB", *[9] * 30]],
        columns=["gene", *PATIENTS],
    )
    cohort = load({"expression": values})
    assert sizes(cohort, "TP53", "expression") == {"Not detected": 20, "Detected": 10}
    with pytest.raises(AnalysisError, match=r"\b3\b"):
        sizes(cohort, "KRAS", "expression")


def test_12_a_searched_cutoff_has_only_its_corrected_p(lab_store):
    text = figure_text(draw(lab_store, "gene-curves", "KRAS", cohort="LAB", layer="expression", cutoff="best"))
    assert "corrected for the search; HR is optimistic" in text and "; log-rank p" not in text
    random, outcome = np.random.default_rng(0), lab_store.cohort("LAB").patients("OS").outcome
    p_values = [
        by_value(random.normal(size=len(outcome)), shuffled(outcome, random), "best").corrected_p for _ in range(100)
    ]
    assert np.mean(np.array(p_values) < 0.05) <= 0.1


def test_13_the_contrast_and_its_direction_are_in_words(lab_store):
    assert "High vs Low: HR 0." in figure_text(draw(lab_store, "gene-curves", "ESR1", cohort="LAB"))
    assert "Mutated vs Wild type: HR" in figure_text(
        draw(lab_store, "gene-curves", "TP53", cohort="LAB", layer="mutations")
    )
    answer = words_of(draw(lab_store, "gene-answer", "ESR1"))
    assert "Higher ESR1 expression goes with" in answer and "better" in answer and "worse" not in answer


def test_14_crossing_curves_are_said_to_cross(load, store):
    patients, high = [f"Q{number:03d}" for number in range(200)], np.arange(200) % 2
    days = 700 * np.random.default_rng(0).weibull(np.where(high, 0.6, 4))
    values = pd.DataFrame([["TP53", *high + 5]], columns=["gene", *patients])
    load({"clinical": pd.DataFrame({"patient": patients, "OS_DAYS": days, "OS_STATUS": 1}), "expression": values})
    body = draw(store, "gene-curves", "TP53")
    assert "Hazards are not proportional" in figure_text(body) and "within the first" in words_of(body)


def test_15_everyone_is_at_risk_at_time_zero_in_the_order_of_the_legend(load, store):
    load(
        {
            "clinical": clinical_frame(OS_MONTHS=[0, 0, 0, *range(1, 28)]),
            "mutations": TP53,
            "sequenced.txt": "\n".join(PATIENTS),
        }
    )
    figure = draw(store, "gene-curves", "TP53", layer="mutations").exhibit.figure
    at_zero = [note["text"] for note in figure["layout"]["annotations"] if note.get("xref") == "x" and note["x"] == 0]
    assert at_zero == ["22", "8"]
    assert [trace["name"].partition(";")[0] for trace in figure["data"] if "name" in trace] == [
        "Wild type (n = 22",
        "Mutated (n = 8",
    ]


def test_16_the_risk_table_and_the_statistics_are_inside_the_figure(lab_store):
    """tests/browser/test_first_start.py finds the same in the exported SVG and PDF."""
    text = figure_text(draw(lab_store, "gene-curves", "MKI67", cohort="LAB"))
    assert all(words in text for words in ("Number at risk", "95% CI", "log-rank p", "n = 90"))


def test_17_an_arm_without_events_keeps_its_row_and_leaves_the_axis_alone(lab_store):
    body = draw(lab_store, "gene-forest", "KRAS", layer="mutations")
    rows = body.numbers[body.numbers["p"].notna()]
    assert len(rows) == 3 and (rows["mutated_events"] == 0).all() and rows["hr"].isna().all()
    assert np.isfinite(rows["ci_high"]).all() and np.abs(body.exhibit.figure["layout"]["xaxis"]["range"]).max() < 1.4


def test_18_a_time_needs_a_believable_unit_and_is_shown_with_one(load, store):
    for heading, words in (("time", "days, months or years"), ("OS_YEARS", "“1191”, read in years, is over 100 years")):
        with pytest.raises(InputError, match=words):
            load({"clinical": clinical_frame(OS_MONTHS=None, **{heading: [1191, *range(1, 30)]})})
    cohort = load({"clinical": clinical_frame(OS_MONTHS=24, OS_STATUS=1)})
    assert "median 2.0 years" in figure_text(draw(store, "cancer-survival", cohort.name))


@pytest.mark.parametrize(
    ("column", "event"), [({"OS_STATUS": [1, 2, 2] * 10}, 2), ({"OS_STATUS": None, "censored": [1, 0, 0] * 10}, 0)]
)
def test_19_an_unclear_status_needs_its_meaning_stated(run, store, tmp_path, column, event):
    clinical_frame(**column).to_csv(path := tmp_path / "clinical.csv", index=False)
    assert "mean that the event happened?" in run(store, "import", path, "--name", "X").err
    assert "20 events in 30 patients" in run(store, "import", path, "--name", "X", "--event", event).err


def test_20_impossible_follow_up_is_counted_by_reason_and_the_living_stay(load):
    dead = np.arange(30) >= 15
    death, contact = np.where(dead, 400.0, np.nan), np.where(dead, np.nan, 900.0)
    death[0], contact[1], contact[2] = 50, -8, 0
    columns = {
        "vital_status": np.where(dead, "Dead", "Alive"),
        "days_to_death": death,
        "days_to_last_followup": contact,
    }
    cohort = load({"clinical": clinical_frame(OS_MONTHS=None, OS_STATUS=None, **columns)})
    assert cohort.follow_up["OS.days"].tolist()[2:] == [0, *[900] * 12, *[400] * 15]
    assert cohort.manifest.endpoints["OS"].patients == 28
    dropped = " ".join(cohort.manifest.dropped)
    assert "denies their dated event: 1 (P00)" in dropped and "negative time: 1 (P01)" in dropped


def test_21_every_view_gives_the_same_patients_and_numbers(lab_store, run):
    printed = run(lab_store, "gene", "MKI67", "--cohort", "LAB").table.iloc[0]
    scanned = run(lab_store, "scan", "LAB").table.set_index("feature").loc["MKI67"]
    forest = draw(lab_store, "gene-forest", "MKI67").numbers.set_index("cohort").loc["LAB"]
    curves = feature_curves(lab_store.cohort("LAB"), "expression", "MKI67", CurveOptions())
    for row in (scanned, forest, vars(curves.continuous)):
        assert [row[field] for field in ("n", "events", "hr", "p")] == printed[["n", "events", "hr", "p"]].tolist()
    high, low = (rows for _, rows in curves.patients.groupby("group"))
    assert logrank_test(high["days"], low["days"], high["event"], low["event"]).p_value == pytest.approx(
        curves.comparison.log_rank_p
    )


def test_22_a_prognostic_gene_is_not_called_a_target_and_q_names_its_tests(lab_store):
    answer, forest = (words_of(draw(lab_store, panel, "MKI67")) for panel in ("gene-answer", "gene-forest"))
    assert "A link is not a cause" in answer and not any(
        word in answer.lower() for word in ("drug", "therap", "target")
    )
    assert "Benjamini-Hochberg over all" in forest
