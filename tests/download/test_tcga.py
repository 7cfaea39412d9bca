"""`prognomap download` against a mirror."""

import gzip
import hashlib
from datetime import date

import numpy as np
import pytest

from core.atlas import downloads
from core.atlas.store import Store
from precompute.download.fetching import Fetcher
from precompute.ingest.importer import import_folder
from tests.download.layouts import (
    ARMS,
    CALLS,
    CDR,
    EXPRESSION,
    GISTIC,
    IMMUNE,
    MC3,
    METHYLATION,
    MIRNA,
    PROBES,
    RPPA,
    assert_same_cohort,
)
from tests.download.server import serving_files


def requests_for(mirror, path):
    return [wanted for asked, wanted in mirror.requests if asked == path]


def test_downloaded_cohorts_equal_the_same_values_by_folder(run, store, mirror, source_files, tmp_path):
    mirror.faults = {MC3: ["cut", 503, "cut"], MIRNA: [500], EXPRESSION: ["cut"]}
    done = run(store, "download", "luad", "TCGA-LAML,GBM", "--mirror", mirror.address)
    assert not done.failed, done.err
    assert done.err.startswith("Fetching about 1.2 GB in 14 files")
    assert "LAML has no tumours with protein; skipped" in done.err and "GBM has no tumours with mirna" in done.err
    by_folder = Store(tmp_path / "by_folder")
    for folder in source_files[1].iterdir():
        assert_same_cohort(store.cohort(folder.name), import_folder(by_folder, folder))
    ours, theirs = (run(each, "gene", "TP53").table for each in (store, by_folder))
    assert ours["p"].count() == 9 and ours.equals(theirs)

    luad = store.cohort("LUAD")
    values = luad.layer("copy_number").values
    assert np.array_equal(luad.gistic_calls == 2, values > 1) and (values > 1).any()
    size = mirror.files[MC3].stat().st_size
    assert requests_for(mirror, MC3)[:3] == [None, f"bytes={size // 2}-", f"bytes={size // 2}-"]
    assert (
        luad.manifest.sources["mc3.v0.2.8.PUBLIC.maf.gz"] == hashlib.sha256(mirror.files[MC3].read_bytes()).hexdigest()
    )
    assert luad.manifest.downloads["mc3.v0.2.8.PUBLIC.maf.gz"] == {
        "address": mirror.address + MC3,
        "date": str(date.today()),
    }
    assert len(Store(store.home, public=True).cohorts()) == 3

    mirror.requests.clear()
    assert run(store, "download", "LUAD").err.startswith("LUAD is up to date.\nNext:")
    assert mirror.requests == []


def test_a_layer_that_the_server_lacks_is_skipped_without_retries(run, store, mirror):
    mirror.files[GISTIC.format("LAML").removesuffix(".gz")] = gzip.decompress(
        mirror.files.pop(GISTIC.format("LAML")).read_bytes()
    )
    del mirror.files[GISTIC.format("GBM")], mirror.files[CALLS.format("GBM")]
    done = run(store, "download")
    assert not done.failed, done.err
    assert "Skipped the copy number of GBM" in done.err and "Skipped UVM: the clinical table has none" in done.err
    assert len(requests_for(mirror, GISTIC.format("GBM"))) == 1
    assert ["copy_number" in store.cohort(name).manifest.layers for name in ("GBM", "LAML")] == [False, True]


@pytest.mark.parametrize(
    ("faults", "words"),
    [(["web page"], "it is a web page"), ([403], "no such file (403)"), ([502] * 3, "the server answered 502")],
)
def test_a_failed_source_is_named_and_can_be_supplied_by_hand(run, store, mirror, faults, words):
    mirror.faults, place = {RPPA: list(faults)}, store.home / "downloads/TCGA-RPPA-pancan-clean.txt"
    done = run(store, "download", "LUAD")
    assert done.failed and f"Could not get protein from {mirror.address}{RPPA}: " in done.err
    assert words in done.err and f"save it as {place}" in done.err and not place.exists()
    assert "protein" not in store.cohort("LUAD").manifest.layers

    place.write_bytes(mirror.files[IMMUNE].read_bytes())
    assert f"{place} is not protein: it is another table" in run(store, "download", "LUAD").err
    place.write_bytes(mirror.files.pop(RPPA).read_bytes())
    assert not run(store, "download", "LUAD").failed
    assert store.cohort("LUAD").manifest.downloads[place.name]["address"] == "supplied by hand"
    assert store.cohort("LUAD").manifest.layers["protein"].features == 2


@pytest.mark.parametrize(
    ("path", "damage", "words"),
    [
        (EXPRESSION, lambda body: body[:-20], "damaged or cut off"),
        (ARMS, lambda body: body[:-4], "cut off or damaged"),
        (MC3, lambda body: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_damaged_file_never_takes_a_layer_from_a_stored_cohort(run, store, mirror, path, damage, words):
    assert not run(store, "download", "LUAD").failed
    before = store.cohort("LUAD").digests
    for file in (store.home / "downloads").glob("*.*"):
        file.unlink()
    mirror.files[path] = damage(mirror.files[path].read_bytes())
    done = run(store, "download", "LUAD")
    assert done.failed and words in done.err and "LUAD stays as it is" in done.err
    assert store.cohort("LUAD").digests == before


@pytest.mark.parametrize("change", ["no ranges", "another version"])
def test_a_transfer_starts_again_if_it_cannot_go_on(run, store, mirror, change):
    def replace_the_file():
        mirror.files[IMMUNE] = mirror.files[IMMUNE].read_bytes().replace(b"0.1", b"0.2")

    mirror.faults = {IMMUNE: ["cut", change if change == "no ranges" else replace_the_file]}
    assert not run(store, "download", "LUAD").failed
    served = mirror.files[IMMUNE]
    fetched = store.home / "downloads/TCGA.Kallisto.fullIDs.cibersort.relative.tsv"
    assert fetched.read_bytes() == (served if isinstance(served, bytes) else served.read_bytes())


def test_a_later_run_resumes_and_nothing_is_stored_without_the_clinical_table(run, store, mirror):
    mirror.faults = {CDR: ["cut", 503, 503, 503]}
    assert run(store, "download", "LUAD").failed and store.cohorts() == []
    assert not run(store, "download", "LUAD").failed
    assert requests_for(mirror, CDR)[-1] == f"bytes={mirror.files[CDR].stat().st_size // 2}-"


def test_the_origin_must_give_the_published_checksum(run, store, mirror, monkeypatch):
    real_address = Fetcher.address
    monkeypatch.delenv("PROGNOMAP_MIRROR")
    monkeypatch.setattr(
        Fetcher, "address", lambda own, source: real_address(Fetcher(store, mirror.address, own.watcher), source)
    )
    assert "its checksum is not the published one" in run(store, "download", "LUAD").err
    assert store.cohorts() == []


def test_a_proxy_is_used(run, store, mirror, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving_files(mirror.files) as proxy:
        monkeypatch.setenv("http_proxy", proxy.address)
        assert not run(store, "download", "LUAD").failed
    assert mirror.requests == [] and (mirror.address + CDR, None) in proxy.requests


def test_a_download_supersedes_the_starter_but_not_the_users_cohort(run, store, mirror, source_files):
    import_folder(store, source_files[1] / "GBM", origin="starter")
    import_folder(store, source_files[1] / "LUAD")
    done = run(store, "download", "GBM", "LUAD")
    assert done.failed and "LUAD was not downloaded: you imported a cohort of that name" in done.err
    assert [cohort.manifest.origin for cohort in store.cohorts()] == ["download", "import"]
    assert not run(store, "download", "LUAD", "--replace").failed
    assert store.cohort("LUAD").manifest.origin == "download"


def test_methylation_comes_on_request_and_then_stays(run, store, mirror):
    samples = [f"TCGA-A0-{number:04d}-01A-11D-A29J-05" for number in range(60)]
    rows = [
        ["Composite Element REF", *samples],
        *([probe, *(f"0.{n + 10}" for n in range(60))] for probe in ("cg01", "cg02")),
    ]
    mirror.files[METHYLATION] = "".join("\t".join(row) + "\n" for row in rows).encode()
    mirror.files[PROBES] = (
        b"#id\tgene\tchrom\tchromStart\tchromEnd\tstrand\ncg01\tMGMT\tchr10\t1\t2\t.\ncg02\t.\tchr1\t1\t2\t.\n"
    )
    assert not run(store, "download", "LUAD").failed and requests_for(mirror, METHYLATION) == []
    assert run(store, "download", "LUAD", "--methylation").err.startswith("Fetching about 5.0 GB in 2 files")
    assert not run(store, "download", "LUAD", "--replace").failed
    assert store.cohort("LUAD").layer("methylation").features["gene"].tolist() == ["MGMT", "cg02"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["LUNG"], "TCGA has no cohort “LUNG”"),
        (["--study", "../x"], "not the id of a cBioPortal study"),
        (["--release", "new"], "not an MSigDB release"),
        (["--mirror", "somewhere"], "must begin with http"),
    ],
)
def test_odd_orders_fetch_nothing(run, store, mirror, arguments, words):
    assert words in run(store, "download", *arguments).err
    assert mirror.requests == []


def test_every_tcga_cancer_has_its_files():
    codes = downloads.Order().tcga_codes
    assert len(codes) == 33 and len({found.address for found in downloads.tcga_sources(codes, methylation=False)}) == 74
