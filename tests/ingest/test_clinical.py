import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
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
    assert "clinical.tsv: 1 patients left out of OS for a negative time (P01)" in cohort.manifest.dropped
    assert "clinical.tsv: 1 patients left out of OS for a missing time or status (P02)" in cohort.manifest.dropped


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
