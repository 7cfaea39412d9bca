"""All the real cohorts, through a mirror that serves them in the sources' layouts."""

import subprocess

import pytest

from core.atlas.reference import reference_table
from core.atlas.store import Store
from precompute.ingest.importer import import_folder
from tests.browser.driving import command
from tests.download.layouts import CDR, EXPRESSION, MC3, MIRNA, assert_same_cohort, write_sources
from tests.download.server import serving_files

pytestmark = pytest.mark.validation


def test_32_downloaded_cohorts_equal_the_same_values_by_folder(test_data, store, tmp_path, monkeypatch):
    genes = reference_table("genes.tsv.xz")
    folders = sorted((test_data / "data/tcga").iterdir())
    files = write_sources(folders, tmp_path, dict(zip(genes["ensembl"].str[:15], genes["symbol"], strict=True)))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving_files(files) as mirror:
        mirror.faults = {MC3: ["cut"], EXPRESSION: [503, "cut"], MIRNA: ["cut", "no ranges"], CDR: [502]}
        subprocess.run(**command(store.home, "download", "--mirror", mirror.address), check=True)
    assert [cohort.name for cohort in store.cohorts()] == [folder.name for folder in folders] and len(folders) == 32
    by_folder = Store(tmp_path / "by_folder")
    for cohort in store.cohorts():
        assert_same_cohort(cohort, import_folder(by_folder, tmp_path / "plain" / cohort.name))
        by_folder.remove(cohort.name)
