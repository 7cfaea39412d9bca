"""Habits of labs' own tables that would give a wrong number without a word, if read naively."""

import numpy as np
import pandas as pd
import pytest

from core.atlas.jobs import job_queue
from core.atlas.uploads import Upload
from core.errors import InputError
from core.queries.work import preview_job
from precompute.worker import run_job
from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame, stored
from tests.ingest.studies import tsv
from tests.ingest.test_dates import DAYS, DEAD, END, START, STATUS, assert_follow_up, clinical

LAST_VISIT = END.where(~DEAD, START + pd.Timedelta(days=5))


def paired(normal, tumour):
    """The normal's name sorts first. Its values are those of the matrix's first thirty columns."""
    rows = pd.concat([clinical_frame(sample_id=[f"{name}_{end}" for name in PATIENTS]) for end in "AB"])
    return {
        "clinical": rows.assign(sample_type=np.repeat([normal, tumour], 30)),
        "expression": matrix_frame(["TP53"], rows["sample_id"].tolist()),
    }


@pytest.mark.parametrize(
    "labels",
    [
        ("Peritumoral", "Tumor"),
        ("paracancerous", "cancer"),
        ("non-cancerous", "carcinoma"),
        ("adjacent normal liver", "HCC"),
        ("Metastasis", "Primary, non-metastatic"),
    ],
)
def test_the_tumour_is_told_from_other_tissue(load, labels):
    files = paired(*labels)
    assert load(files).layer("expression").values[0].tolist() == files["expression"].iloc[0, 31:].tolist()


def test_an_unknown_tissue_is_asked_about(load):
    files = paired("Liver", "Tumor")
    with pytest.raises(InputError, match=r"which values of “sample_type” \(liver, tumor\) are tumours"):
        load(files)
    assert (
        load(files, tumours="Tumor").layer("expression").normals[0].tolist()
        == files["expression"].iloc[0, 1:31].tolist()
    )


@pytest.mark.parametrize(
    "kinds", [["Normal-like breast cancer", "Basal cancer"], ["Metastatic cancer", "Local cancer"]]
)
def test_a_subtype_is_no_sample_type(load, kinds):
    cohort = load({"clinical": clinical_frame(type=kinds * 15), "expression": matrix_frame(["TP53"])})
    assert cohort.manifest.layers["expression"].patients == 30


@pytest.mark.parametrize(
    ("heading", "results"),
    [
        ("status", ["Mutant", "WT", "Not tested"]),
        ("result", ["positive", "No mutation detected", ""]),
        ("protein_change", ["G12D", "wild type", "failed"]),
    ],
)
def test_a_table_of_results_has_three_states(load, heading, results):
    kras = pd.DataFrame({"gene": "KRAS", "sample": PATIENTS, heading: results * 10})
    status = load({"mutations": pd.concat([kras, kras.assign(gene="TP53", **{heading: results[0]})])}).mutated(["KRAS"])
    assert np.array_equal(status.iloc[0], [1, 0, np.nan] * 10, equal_nan=True)


@pytest.mark.parametrize("heading", ["DOD", "death_dt", "Date of death (any cause)", "Date of death (yyyy-mm-dd)"])
def test_a_death_is_timed_by_its_own_column(load, heading):
    relapse = {"Date of relapse diagnosis": END.where(DEAD)}
    assert_follow_up(
        load(
            clinical(**relapse, presentation=START, last_visit=LAST_VISIT, status=STATUS, **{heading: END.where(DEAD)})
        )
    )


@pytest.mark.parametrize("heading", ["time_days", "followup_days"])
def test_a_death_without_its_own_time_keeps_the_survival_time(load, heading):
    partly = np.where(DEAD & (np.arange(30) < 9), DAYS, np.nan)
    times = np.where(np.arange(30) == 1, np.nan, DAYS)
    assert_follow_up(load(clinical(**{heading: times}, days_to_death=partly, status=DEAD * 1)))


def test_a_status_under_any_heading_outranks_an_empty_date_of_death(load):
    dates = {"diagnosis": START, "last_visit": END, "death_date": END.where(DEAD & (np.arange(30) < 9))}
    assert_follow_up(load(clinical(**dates, outcome=STATUS)))
    files = clinical(**dates)
    files["clinical"].loc[DEAD & (np.arange(30) >= 9), "death_date"] = "unknown"
    assert load(files).follow_up["OS.event"].isna().tolist() == list(DEAD & (np.arange(30) >= 9))


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"days_to_last_contact": DAYS, "days_to_death": DAYS * DEAD}, "but a later follow-up"),
        (
            {"diagnosis": START, "last_visit": END, "death_date": END.where(DEAD, pd.Timestamp("2099-12-31"))},
            "in the future",
        ),
        (
            {"OS_DAYS": np.where(DEAD | (DAYS < 200), DAYS, np.nan), "status": STATUS},
            "8 of the 10 rows without an event",
        ),
        ({"days_to_last_visit": DAYS, "death_date": END.where(DEAD), "status": STATUS}, "“death_date” holds"),
        ({"OS_DAYS": DAYS - 700, "status": STATUS}, "13 patients have a negative OS time"),
        (
            {"days": DAYS, "event": (DAYS > 200) * 1, "Dead or alive": STATUS},
            "which of event, Dead or alive is the status",
        ),
        ({"Date of second-line start": START, "last_visit": END, "status": STATUS}, "which column is the start"),
    ],
)
def test_follow_up_that_cannot_be_right_is_refused(load, columns, words):
    with pytest.raises(InputError, match=words):
        load(clinical(**columns))


def test_death_within_some_years_is_no_time_of_death(load):
    assert_follow_up(load(clinical(followup_days=DAYS, status=STATUS, death_within_2_years=(DEAD & (DAYS < 730)) * 1)))


def test_dates_without_a_start_stop_no_other_endpoint(load):
    cohort = load(clinical(OS_DAYS=DAYS, OS_STATUS=STATUS, DFS_date=END, DFS_status=DEAD * 1))
    assert_follow_up(cohort)
    assert any("need a start date to be named: 1 (DFS)" in line for line in cohort.manifest.dropped)


@pytest.mark.parametrize("counter", ["ID", "No"])
def test_tables_are_never_joined_by_their_row_numbers(load_only, counter):
    def numbered(frame):
        return frame.rename(columns={"patient": "MRN"}).assign(**{counter: range(1, 31)}).iloc[:, ::-1]

    ages = pd.DataFrame({"patient": PATIENTS, "age": range(40, 70)})[::-1]
    cohort = load_only({"clinical_a.tsv": numbered(clinical_frame()), "clinical_b.tsv": numbered(ages)})
    assert cohort.covariates["age"].to_dict() == dict(zip(PATIENTS, range(40, 70), strict=True))


def test_xenas_copy_of_the_gdc_clinical_table(load_only):
    barcodes = [f"TCGA-05-{number:04d}" for number in range(30)]
    samples = [f"{name}-01A" for name in barcodes]
    uuids = [f"{number:08x}-0000-4000-8000-000000000000" for number in range(30)]
    phenotypes = {
        "sample": samples,
        "case_id": uuids,
        "submitter_id": barcodes,
        "gender.demographic": ["male", "female"] * 15,
    }
    survival = {"sample": samples, "OS.time": DAYS, "OS": DEAD * 1, "_PATIENT": barcodes}
    cohort = load_only(
        {"TCGA-LUAD.clinical.tsv": pd.DataFrame(phenotypes), "TCGA-LUAD.survival.tsv": pd.DataFrame(survival)}
    )
    assert cohort.manifest.tcga and cohort.covariates["sex"].tolist() == ["Male", "Female"] * 15


@pytest.mark.parametrize("ids", [[1, 2], ["201746_at", "214352_s_at"]])
def test_a_column_of_symbols_names_the_rows(load, ids):
    values = matrix_frame(["TP53", "KRAS"])
    assert (
        load({"expression": pd.concat([pd.Series(ids, name="No"), values], axis=1)}).digests
        == load({"expression": values}).digests
    )


@pytest.mark.parametrize("name", ["armA_counts.tsv", "immune_cohort_tpm.tsv"])
def test_a_word_about_the_study_is_not_the_files_role(load_only, name):
    assert list(
        stored(load_only({"survival.tsv": clinical_frame(), name: matrix_frame(["TP53", "KRAS"])}), "expression").index
    ) == ["KRAS", "TP53"]


@pytest.mark.parametrize("name", ["clinical.tsv", "clinical v2.tsv"])
def test_an_answer_on_the_page_never_carries_over_to_another_column(store, name):
    upload = Upload.begin(store)

    def drop(name, frame):
        upload.receive(name, 0, len(data := tsv(frame).encode()), data)

    def preview():
        run_job(store, job_queue(store.home), preview_job(upload))
        return upload.last_preview

    drop("clinical.tsv", clinical_frame(OS_STATUS=None, censored=1 - DEAD))
    assert "mean that the event happened" in preview().problem
    upload.choose(["endpoints", "OS", "event"], ["0"])
    assert upload.trial(preview().version).manifest.endpoints["OS"].events == 20
    drop(name, clinical_frame())
    if name != "clinical.tsv":
        preview()
        upload.choose(["files", "clinical.tsv"], "none")
    assert upload.trial(preview().version).manifest.endpoints["OS"].events == 20


def test_a_class_of_mutation_is_read_by_its_words(load):
    classes = {
        "Internal tandem duplication": "Other",
        "Alternative splicing": "Other",
        "Non-silent": "Other",
        "Non-truncating": "Other",
        "Non-frameshift deletion": "In frame",
        "Frame_Shift_Del": "Truncating",
        **dict.fromkeys(["RNA", "lincRNA", "ncRNA_exonic", "3'UTR", "UTR5", "IGR", "Silent"]),
        **dict.fromkeys(["3PrimeUTRVariant", "RNAgene"]),
    }
    calls = pd.DataFrame({"gene": "FLT3", "sample": PATIENTS[: len(classes)], "effect": list(classes)})
    kept = load({"mutations": calls}).calls("FLT3").set_index("classification")["variant_class"]
    assert kept.to_dict() == {written: meant for written, meant in classes.items() if meant}


def test_abnormal_tissue_is_not_taken_for_normal(load):
    with pytest.raises(InputError, match="are tumours"):
        load({"clinical": clinical_frame(tissue=["tumour", "normal", "abnormal"] * 10)})


@pytest.mark.parametrize(
    "heading",
    [
        *("5-year survival (months)", "months in 5 year study", "Five-year survival, months", "OS 5 years (months)"),
        *("OS1 (months from day 0)", "OS_1_months_from_day_0", "OS1_months.y", "OS 2019 month, censored at year 5"),
        *("OS_5_years_months", "5 years OS (in months)", "OS 10 yrs, months", "OS (censored at 5 years) months"),
        *("OS_5yr_months", "OS5years_mo", "OS2_months", "Months from day of surgery", "OS_mo.y"),
    ],
)
def test_the_span_of_a_study_is_not_the_unit_of_its_times(load, heading):
    table = clinical_frame().rename(columns={"OS_MONTHS": heading})
    cohort = load({"clinical": table}, endpoints={"OS": {"time": heading}})
    assert cohort.follow_up["OS.days"].tolist() == pytest.approx(list(table[heading] * 365.25 / 12))


@pytest.mark.parametrize("heading", ["OS_5_years", "5-year OS time", "OS_5yr", "OS years or months"])
def test_a_heading_that_leaves_the_unit_open_gets_a_question(load, heading):
    table, chosen = clinical_frame().rename(columns={"OS_MONTHS": heading}), {"OS": {"time": heading}}
    with pytest.raises(InputError, match="--time-unit"):
        load({"clinical": table}, endpoints=chosen)
    cohort = load({"clinical": table}, endpoints=chosen, time_unit="months")
    assert cohort.follow_up["OS.days"].tolist() == pytest.approx(list(table[heading] * 365.25 / 12))


def test_a_sample_without_a_name_is_not_patient_0(load):
    fusions = pd.DataFrame({"sample": ["-", "", "1", "00"], "gene1": ["EML4", "TPM3", "CD74", "BCR"], "gene2": "ALK"})
    found = load({"clinical": clinical_frame(list(range(30))), "fusions": fusions}).fusions
    assert found[["patient", "gene_5"]].to_numpy().tolist() == [["0", "BCR"], ["1", "CD74"]]


@pytest.mark.parametrize("patient", ["P00", "P20"])  # the first columns are read as text, the others as numbers
@pytest.mark.parametrize(
    ("stray", "words"),
    [(9999, "on a log or a linear"), (1e308, "is too large"), (-3.4e38, "large")],
)
def test_one_stray_value_never_changes_the_scale_of_a_matrix(load, patient, stray, words):
    matrix = matrix_frame(["TP53", "ESR1"])
    matrix.loc[1, patient] = stray
    with pytest.raises(InputError, match=words):
        load({"expression": matrix})


def test_a_linear_panel_with_one_high_gene_has_no_strays(load):
    matrix = matrix_frame([f"G{number}" for number in range(39)] + ["ACTB"])
    matrix.iloc[-1, 1:] = np.random.default_rng(0).uniform(900, 1100, matrix.shape[1] - 1)
    assert load({"expression": matrix}).manifest.layers["expression"].unit == "linear"


def test_a_programs_largest_number_is_no_covariate(load):
    cohort = load({"clinical": clinical_frame(size=[1e308, *np.random.default_rng(0).uniform(1, 9, 29)])})
    assert cohort.covariates["size"].isna().tolist() == [True] + [False] * 29
