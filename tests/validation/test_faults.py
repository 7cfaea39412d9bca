"""Kill real processes at random moments."""

import subprocess
import time

import numpy as np
import pytest

from core.atlas.store import Store
from tests.browser.driving import command, serving
from tests.simulate import write_cohort

pytestmark = pytest.mark.validation


def finish(home, *arguments):
    return subprocess.run(**command(home, *arguments), check=True, capture_output=True).stdout


def kill_after(seconds, home, *arguments):
    with subprocess.Popen(**command(home, *arguments), stderr=subprocess.DEVNULL) as process:
        time.sleep(seconds)
        process.kill()


def test_a_killed_import_leaves_the_old_cohort_or_the_new(tmp_path):
    folders = [write_cohort(tmp_path / f"V{n}", seed=n, n_patients=600 + n) for n in range(2)]
    home, random, whole, seen = tmp_path / "home", np.random.default_rng(0), {}, set()
    for folder in folders:
        started = time.monotonic()
        finish(home, "import", folder, "--name", "X", "--replace")
        duration, cohort = time.monotonic() - started, Store(home).cohort("X")
        whole[cohort.manifest.patients] = np.array(cohort.layer("expression").values)
    for attempt in range(30):
        kill_after(
            random.uniform(0.6, 1.1) * duration, home, "import", folders[attempt % 2], "--name", "X", "--replace"
        )
        cohort = Store(home).cohort("X")
        assert np.array_equal(cohort.layer("expression").values, whole[cohort.manifest.patients])
        seen.add(cohort.manifest.patients)
    assert seen == set(whole)


def test_killed_and_simultaneous_precomputes_end_as_a_clean_one(tmp_path, lab_folder):
    clean, troubled, random = tmp_path / "clean", tmp_path / "troubled", np.random.default_rng(0)
    for home in (clean, troubled):
        finish(home, "import", lab_folder)
    finish(clean, "precompute", "--splits", 10)
    for _ in range(10):
        kill_after(random.uniform(0.5, 3), troubled, "precompute", "--splits", 10)
    together = [subprocess.Popen(**command(troubled, "precompute"), stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in together] == [0, 0]
    for table in ("genes", "pcm", "cges", "predictions"):
        assert finish(troubled, "results", "LAB", table) == finish(clean, "results", "LAB", table)


def test_the_worker_ends_with_its_server(tmp_path, lab_folder):
    finish(tmp_path, "import", lab_folder)
    with serving(tmp_path):
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("results/scan-*")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    with Store(tmp_path).lock("worker").acquire(timeout=10) as lock:
        assert lock.is_locked


def test_killed_downloads_end_as_a_clean_one(tmp_path, mirror):
    clean, troubled, random = tmp_path / "clean", tmp_path / "troubled", np.random.default_rng(0)
    started = time.monotonic()
    finish(clean, "download", "LUAD", "LAML", "GBM")
    duration, whole = time.monotonic() - started, {cohort.name: cohort.digests for cohort in Store(clean).cohorts()}
    for _ in range(15):
        mirror.faults = {path: ["cut"] for path in mirror.files}
        kill_after(random.uniform(0.3, 1) * duration, troubled, "download", "LUAD", "LAML", "GBM", "--replace")
        assert all(cohort.digests == whole[cohort.name] for cohort in Store(troubled).cohorts())
    finish(troubled, "download", "LUAD", "LAML", "GBM")
    assert {cohort.name: cohort.digests for cohort in Store(troubled).cohorts()} == whole
