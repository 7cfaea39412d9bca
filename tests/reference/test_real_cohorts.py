"""Real files with their real quirks."""

import re

import pandas as pd
import pytest

from core.errors import InputError
from precompute.ingest.importer import import_folder

FOLLOW_UP_WORDS = "vital|death|tumor_status|new_tumor|outcome|contact|days|^(os|dss|pfi|dfi)"


def check_against_the_files(cohort, folder):
    """Count the patients of each layer again, by a rule written apart from the importer's."""
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t")
    patients = set(clinical.loc[clinical["Redaction"].isna(), "bcr_patient_barcode"])
    assert cohort.manifest.patients == len(patients)
    assert not [name for name in cohort.covariates if re.search(FOLLOW_UP_WORDS, name)]
    files = {path.name.partition(".")[0]: path for path in folder.iterdir() if path.name != "clinical.tsv"}
    assert set(cohort.manifest.layers) == set(files)
    for name, path in files.items():
        if name == "mutations":
            calls = pd.read_csv(path, sep="\t", dtype=str)
            samples = calls.loc[calls["FILTER"].isin(["PASS", "wga", "native_wga_mix"])] if "FILTER" in calls else calls
            samples = samples["Tumor_Sample_Barcode"]
        else:
            samples = (
                pd.read_csv(path, sep="\t")["SampleID"]
                if name == "immune"
                else pd.read_csv(path, sep="\t", nrows=0).columns[1:]
            )
        types = ("", "01", "03", "06") if folder.name == "SKCM" else ("", "01", "03")
        tumours = {sample[:12].replace(".", "-") for sample in samples if sample[13:15] in types}
        assert set(cohort.layer(name).patients) == tumours & patients, name


@pytest.mark.parametrize(
    ("name", "unit", "endpoint"), [("PAAD", "counts", "OS"), ("LUAD", "linear", "OS"), ("BRCA", "counts", "PFI")]
)
def test_large_cohorts(real_store, test_data, name, unit, endpoint):
    cohort = real_store.cohort(name)
    check_against_the_files(cohort, test_data / "data/tcga" / name)
    assert (cohort.manifest.layers["expression"].unit, cohort.endpoint()) == (unit, endpoint)
    assert cohort.manifest.layers["expression"].normals > 0


@pytest.mark.parametrize("name", ["GBM", "KICH", "LAML", "SKCM"])
def test_odd_cohorts(store, test_data, name):
    folder = test_data / "data/tcga" / name
    check_against_the_files(import_folder(store, folder), folder)


@pytest.mark.validation
def test_every_cohort(store, test_data):
    folders = sorted((test_data / "data/tcga").iterdir())
    assert len(folders) == 32
    for folder in folders:
        check_against_the_files(import_folder(store, folder), folder)
        store.remove(folder.name)


def test_the_external_cohort_needs_only_its_time_unit(store, test_data):
    folder = test_data / "data/external/GLIOMA_Freije"
    with pytest.raises(InputError, match=r"“survival” .* in days, months or years"):
        import_folder(store, folder)
    cohort = import_folder(store, folder, time_unit="months")
    assert (cohort.manifest.patients, cohort.manifest.endpoints["OS"].events) == (85, 59)
    assert cohort.layer("expression").row_of("HLA-A") is not None
