import time

import pytest

from core.atlas.jobs import job_queue
from core.errors import AnalysisError, PendingError
from core.recipes.scan import Scan
from precompute.ingest.importer import import_folder
from precompute.worker import background_worker, run_job


@pytest.fixture
def cohort(store, lab_folder):
    return import_folder(store, lab_folder)


def test_awaited_jobs_go_first_and_a_restart_puts_running_ones_back(store, cohort):
    early, late, queue = Scan(cohort, "expression", "OS"), Scan(cohort, "mutations", "OS"), job_queue(store.home)
    early.submit(awaited=False)
    with pytest.raises(PendingError, match="waiting to be computed"):
        late.get_or_queue()
    assert queue.claim(quick=False) is None
    assert queue.claim(quick=True).key == late.result.key
    queue.report(late.result.key, 0.4)
    with pytest.raises(PendingError, match="being computed, 40%"):
        late.get_or_queue()
    queue.restart()
    assert [queue.claim(quick=True).key for _ in range(2)] == [late.result.key, early.result.key]


def test_a_failed_job_tells_its_page_why(store, cohort, monkeypatch):
    def fail(self, progress):
        raise MemoryError("out of memory")

    monkeypatch.setattr(Scan, "compute", fail)
    scan = Scan(cohort, "expression", "OS")
    run_job(store, job_queue(store.home), scan.submit(awaited=True))
    with pytest.raises(AnalysisError, match="could not be computed: out of memory"):
        scan.get_or_queue()


def test_the_worker_process_computes_what_is_queued(store, cohort):
    scan = Scan(cohort, "expression", "PFI", ("age", "stage"))
    with background_worker(store):
        scan.submit(awaited=True)
        deadline = time.monotonic() + 120
        while job_queue(store.home).all() and time.monotonic() < deadline:
            time.sleep(0.1)
    assert scan.get_or_queue().table()["adjusted_for"][0] == "age,stage"
