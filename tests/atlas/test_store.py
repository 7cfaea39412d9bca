import json
import os
import shutil
import stat

import pandas as pd
import pytest

from core.atlas import files
from core.atlas.manifest import FORMAT_VERSION
from core.errors import AnalysisError, PendingError
from core.queries.fetching import computed
from core.queries.genes import gene_profile
from core.recipes.registry import tidy
from core.recipes.scan import Scan
from precompute.ingest.importer import import_folder
from precompute.plan import make_plan
from precompute.running import precompute
from tests.simulate import write_cohort


@pytest.fixture
def folder(tmp_path):
    return write_cohort(tmp_path / "SMALL", n_genes=40)


def missing(store):
    return sorted(recipe.layer for recipe in make_plan(store.cohorts(), ["genes"]).missing)


def test_only_replace_overwrites_except_the_starter(store, folder):
    import_folder(store, folder, origin="starter")
    import_folder(store, folder)
    with pytest.raises(AnalysisError, match="--replace"):
        import_folder(store, folder, name="small")
    import_folder(store, folder, name="small", replace=True)
    assert [cohort.name for cohort in store.cohorts()] == ["small"]
    assert len(list(store.home.glob("cohorts/*/*/"))) == 1


@pytest.mark.parametrize("name", ["../up", "a/b", "=SUM", "x" * 65])
def test_unusable_names_are_refused(store, folder, name):
    with pytest.raises(AnalysisError, match="cannot name a cohort"):
        import_folder(store, folder, name=name)


def test_only_what_changed_is_redone_and_nothing_stale_is_kept(store, folder):
    precompute(store, [import_folder(store, folder)], ["genes"])
    import_folder(store, folder, replace=True)
    assert missing(store) == []

    calls = pd.read_csv(folder / "mutations.maf", sep="\t")
    calls.replace("TP53", "EGFR").to_csv(folder / "mutations.maf", sep="\t", index=False)
    cohort = import_folder(store, folder, replace=True)
    assert missing(store) == ["mutations", "mutations"]
    assert gene_profile(store, "TP53", [cohort], computed).table["note"].tolist() == ["", "no patient has a mutation"]
    tidy(store)
    assert len(list(store.home.glob("results/scan-*"))) == 3

    store.remove("small")
    tidy(store)
    assert not [path for path in store.home.glob("[cr]*/**/*") if path.is_file()]


def test_the_index_and_the_single_scans_give_one_profile(store, folder):
    cohort = import_folder(store, folder)
    direct = gene_profile(store, "TP53", [cohort], computed).table
    tidy(store)
    for scan in store.home.glob("results/scan-*/table.parquet"):
        scan.write_bytes(bytes(scan.stat().st_size))  # only the index can answer now
    pd.testing.assert_frame_equal(gene_profile(store, "TP53", [cohort], computed).table, direct)


def test_a_full_disk_leaves_the_old_cohort_whole(store, folder, tmp_path, monkeypatch):
    before = import_folder(store, folder)

    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        import_folder(store, write_cohort(tmp_path / "NEW", seed=1, n_genes=40), name="SMALL", replace=True)
    assert store.cohort("SMALL") is before
    assert before.layer("expression").values.shape == (40, 180)
    assert list(store.scratch.iterdir()) == []


def test_a_truncated_result_is_computed_again(store, folder):
    scan = Scan(import_folder(store, folder), "expression", "OS")
    whole = pd.read_parquet(path := scan.get().path())
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(PendingError):
        scan.get_or_queue()
    pd.testing.assert_frame_equal(pd.read_parquet(scan.get().path()), whole)


def test_a_newer_format_is_refused_untouched(store, folder):
    path = import_folder(store, folder).folder.parent / "manifest.json"
    path.write_text(text := json.dumps({**json.loads(path.read_text()), "format": FORMAT_VERSION + 1}))
    with pytest.raises(AnalysisError, match="newer Prognomap"):
        import_folder(store, folder, replace=True)
    assert path.read_text() == text


def test_the_store_needs_neither_its_sources_nor_its_place(store, folder, tmp_path, run):
    import_folder(store, folder)
    before = run(store, "gene", "MKI67").out
    shutil.rmtree(folder)
    assert run(type(store)(store.home.rename(tmp_path / "moved")), "gene", "MKI67").out == before


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_files_are_readable_by_their_owner_alone(store, folder):
    previous = os.umask(0o022)
    try:
        precompute(store, [import_folder(store, folder)], ["genes"])
    finally:
        os.umask(previous)
    assert [path for path in (store.home, *store.home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
