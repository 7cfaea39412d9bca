import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from precompute.ingest.time_zero import named_as_later
from tests.ingest.conftest import PATIENTS, clinical_frame

EVENTS = (np.arange(30) % 3 > 0).astype(int)
TIMES = 20.0 + 17 * np.arange(30)


def only(**columns):
    return {"clinical": clinical_frame(**{"OS_MONTHS": None, "OS_STATUS": None, **columns})}


@pytest.mark.parametrize(
    ("time", "status", "endpoint", "days_per_unit"),
    [
        ("OS.time", "OS", "OS", 1),
        ("PFS_MONTHS", "PFS_STATUS", "PFS", 30.4375),
        ("Overall Survival (Months)", "Overall Survival Status", "OS", 30.4375),
        ("survival_weeks", "vital_status", "OS", 7),
        ("time (days)", "event", "OS", 1),
    ],
)
def test_headings_that_name_their_unit(load, time, status, endpoint, days_per_unit):
    cohort = load(only(**{time: TIMES, status: EVENTS}))
    assert cohort.follow_up[f"{endpoint}.days"].tolist() == (TIMES * days_per_unit).tolist()
    assert cohort.follow_up[f"{endpoint}.event"].tolist() == EVENTS.tolist()


@pytest.mark.parametrize("labels", [("0:LIVING", "1:DECEASED"), ("alive", "DEAD"), ("FALSE", "TRUE"), ("0.0", "1.0")])
def test_status_labels(load, labels):
    assert (
        load({"clinical": clinical_frame(OS_STATUS=np.array(labels)[EVENTS])}).follow_up["OS.event"].tolist()
        == EVENTS.tolist()
    )


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"time": TIMES, "status": EVENTS}, "days, months or years"),
        ({"OS.time": TIMES / 10, "OS": EVENTS}, "days, months or years"),
        ({"OS_DAYS": TIMES, "OS_STATUS": EVENTS + 1}, "which values of “OS_STATUS”"),
        ({"OS_DAYS": TIMES, "censored": EVENTS}, "which values of “censored”"),
        ({"OS.time": [999, *TIMES[1:] / 10], "OS": EVENTS}, "days, months or years"),
        ({"OS_DAYS": TIMES, "Survival status": np.where(EVENTS, "No", "Yes")}, "which values"),
        ({"DFS_DAYS": TIMES, "Disease free status": EVENTS}, "which values"),
        ({"OS_DAYS": TIMES, "OS_STATUS": np.where(EVENTS, "0:DECEASED", "1:LIVING")}, "which values"),
        ({"OS_DAYS": TIMES, "OS_STATUS": np.where(EVENTS, "DOD", "NED")}, r'event = \["…"\]'),
        ({"days": TIMES, "status": np.where(EVENTS, "Relapse", "Disease free")}, "not overall survival"),
        ({"OS_DAYS": TIMES, "OS_STATUS": np.where(EVENTS, "Dead", "-")}, "every usable OS row is an event"),
        ({"OS_DAYS": np.where(EVENTS, TIMES, np.nan), "OS_STATUS": EVENTS}, "every usable OS row is an event"),
        ({"OS_YEARS": TIMES, "OS_STATUS": EVENTS}, "Check its values and its unit"),
        ({"OS_DAYS": ["long", *TIMES[1:]], "OS_STATUS": EVENTS}, "holds “long”"),
        ({"days_to_death": TIMES, "vital_status": EVENTS}, "no survival endpoint"),
        ({"patient": ["P00", *PATIENTS[:-1]], "OS_DAYS": TIMES, "OS": EVENTS}, "P00 appear more than once"),
    ],
)
def test_doubt_is_asked_about_and_never_guessed(load, columns, words):
    with pytest.raises(InputError, match=words):
        load(only(**columns))


def test_configuration_answers_the_questions(load):
    config = 'title = "Mine"\n[endpoints.OS]\ntime = "fu"\nunit = "Month"\nstatus = "censored"\nevent = 0\n'
    cohort = load({**only(fu=TIMES, censored=1 - EVENTS), "cohort.toml": config})
    assert (cohort.manifest.title, cohort.follow_up["OS.event"].tolist()) == ("Mine", EVENTS.tolist())
    assert load(only(survival=TIMES, status=EVENTS), time_unit="months").follow_up.equals(cohort.follow_up)


def test_missing_and_negative_times_are_counted_and_zero_stays(load):
    cohort = load(only(OS_DAYS=[0, -3, "[Not Available]", *TIMES[3:]], OS_STATUS=EVENTS))
    assert list(cohort.patients("OS").ids) == ["P00", *PATIENTS[3:]]
    assert "clinical.tsv, patients left out of OS for a negative time: 1 (P01)" in cohort.manifest.dropped
    assert "clinical.tsv, patients left out of OS for a missing time or status: 1 (P02)" in cohort.manifest.dropped


def test_stage_is_pathologic_or_else_clinical(load):
    pathologic = ["Stage IIIA", "stage iv", "IS", "2b", "[Not Available]", "Stage X"] * 5
    cohort = load(
        {"clinical": clinical_frame(clinical_stage=["Stage IB1"] * 29 + [""], ajcc_pathologic_tumor_stage=pathologic)}
    )
    assert cohort.covariates["stage"].tolist()[:6] == ["III", "IV", "I", "II", "I", "I"]
    assert pd.isna(cohort.covariates["stage"].iloc[-1])


def test_nothing_learnt_during_follow_up_becomes_a_covariate(load):
    random = np.random.default_rng(0)
    later = ("vital_status", "death_days_to", "tumor_status", "new_tumor_event_type", "treatment_outcome_first_course")
    columns = {
        name: random.integers(0, 2, 30)
        for name in (*later, "Response", "age_at_death", "PFS_STATUS", "smoker", "stage")
    }
    columns |= {"stage": random.integers(1, 5, 30), "col_a": np.where(EVENTS, "x", "y"), "col_b": np.sqrt(TIMES)}
    assert list(load({"clinical": clinical_frame(**columns)}).covariates) == ["stage", "smoker"]


def test_tcga_defaults_and_redactions(load):
    barcodes = [f"tcga.a1.{number:04d}" for number in range(30)]
    frame = clinical_frame(barcodes, type="BRCA", PFI_DAYS=TIMES, PFI=EVENTS, Redaction=["Redacted"] + [""] * 29)
    cohort = load({"clinical": frame})
    manifest = cohort.manifest
    assert (manifest.default_endpoint, manifest.title, manifest.patients) == (
        "PFI",
        "Breast invasive carcinoma (TCGA)",
        29,
    )
    assert (manifest.endpoints["OS"].weak, manifest.endpoints["PFI"].weak) == (True, False)
    assert cohort.follow_up.index[0] == "TCGA-A1-0001"


@pytest.mark.parametrize(
    "heading",
    ["OSstatus", "RFSevent", "TumorStatus", "LastVisit", "COD", "os5yr", "EFS24", "age_at_exit", "Metastasis"],
)
def test_headings_of_follow_up(heading):
    assert named_as_later(heading)


@pytest.mark.parametrize(
    "heading", ["Survivin IHC", "prior_radiation", "smoking_duration", "PCR_HPV", "BCR-ABL", "ER status"]
)
def test_headings_of_baseline_facts(heading):
    assert not named_as_later(heading)


def test_a_column_filled_in_only_for_the_dead_is_a_leak_unless_vouched_for(load):
    patients, events = [f"P{number}" for number in range(90)], np.arange(90) % 3 > 0
    why = np.where(events & (np.arange(90) < 70), np.array(["a", "b"])[np.arange(90) % 2], "")
    files = {"clinical": clinical_frame(patients, why=why, radiation=np.arange(90) % 2)}
    assert list(load(files).covariates) == []
    assert list(load({**files, "Settings.TOML": 'known_at_time_zero = ["Radiation"]'}).covariates) == ["radiation"]


def test_a_declared_event_cannot_leave_deaths_censored(load):
    files = only(OS_DAYS=TIMES, OS_STATUS=["alive", "dead", "Deceased"] * 10)
    with pytest.raises(InputError, match="which values"):
        load({**files, "cohort.toml": '[endpoints.OS]\nevent = "dead"'})


def test_a_minus_beside_pluses_is_a_result(load):
    cohort = load({"clinical": clinical_frame(her2=["-", "+", "++", "NA", "-"] * 6)})
    assert cohort.covariates["her2"].value_counts().to_dict() == {"-": 12, "+": 6, "++": 6}


def test_saved_row_numbers_are_not_patient_ids(load):
    frame = clinical_frame(list(range(30, 0, -1))).rename(columns={"patient": "Study No"})
    saved = frame.set_axis(range(1, 31)).to_csv(sep="\t")
    assert load({"clinical": saved}).follow_up.equals(load({"clinical": frame}).follow_up)


def test_ids_that_differ_in_case_are_one_patient(load):
    frame = pd.concat([clinical_frame(), clinical_frame(["p00"])])
    assert list(load({"clinical": frame}).follow_up.index) == PATIENTS
