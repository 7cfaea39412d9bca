"""The background process: takes jobs from the queue for as long as the server that started it lives."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.atlas.jobs import Job, JobQueue, job_queue
from core.atlas.store import Store
from core.errors import AnalysisError
from core.recipes.gene_index import update_index
from core.recipes.registry import rebuild

IDLE_SECONDS = 0.1
REPORT_SECONDS = 0.3
logger = logging.getLogger("prognomap.worker")


def run_job(store: Store, queue: JobQueue, job: Job) -> None:
    reported_at = 0.0

    def report(fraction: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at > REPORT_SECONDS:
            reported_at = time.monotonic()
            queue.report(job.key, fraction)

    try:
        rebuild(store, job.recipe).get(report)
    except Exception as error:  # one failed job must not stop the others, and its page must say why
        if not isinstance(error, AnalysisError):
            logger.exception("A job failed: %s", job.recipe)
        if store.find(job.recipe["cohort"]):
            queue.report(job.key, 0, error=str(error) or type(error).__name__)
            return
    queue.finish(job.key)


def _work(store: Store, queue: JobQueue, quick: bool) -> None:
    index_is_behind = False
    while True:
        try:
            if job := queue.claim(quick=quick):
                run_job(store, queue, job)
                index_is_behind = quick
            elif index_is_behind:
                index_is_behind = False
                update_index(store)
            else:
                time.sleep(IDLE_SECONDS)
        except Exception:  # a full disk, say, which may clear
            logger.exception("The worker could not use the store.")
            time.sleep(5)


def _serve_queue(store: Store) -> None:
    """Quick jobs have their own lane, so that a click never waits behind a long computation."""
    with store.lock("worker"):
        queue = job_queue(store.home)
        queue.restart()
        threading.Thread(target=_work, args=(store, queue, True), daemon=True).start()
        _work(store, queue, False)


@contextmanager
def background_worker(store: Store) -> Iterator[None]:
    command = [sys.executable, "-m", __name__, str(store.home)]
    # Its own process group keeps Ctrl-C from reaching it; it ends when its standard input closes.
    root = Path(__file__).parents[1]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=root, process_group=0) as worker:
        if hasattr(os, "setpriority"):
            os.setpriority(os.PRIO_PROCESS, worker.pid, 19)
        yield


def main() -> None:
    threading.Thread(target=_serve_queue, args=(Store(Path(sys.argv[1])),), daemon=True).start()
    sys.stdin.buffer.read()
    os._exit(0)  # results are written atomically, so unfinished work can simply be dropped


if __name__ == "__main__":
    main()
