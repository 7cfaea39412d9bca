"""Ask the worker for a preview, a download or a cohort's results, and see how far it is."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from core.atlas.downloads import Order
from core.atlas.jobs import Job, job_queue
from core.atlas.store import Store
from core.atlas.uploads import Upload
from core.errors import AnalysisError, PendingError

DOWNLOAD = "(download)"


class UnderWayError(PendingError):
    def __init__(self, job: Job) -> None:
        super().__init__(job.title, job.fraction)
        self.args = (f"{job.title}: {'waiting' if job.fraction is None else f'{job.fraction:.0%}'}.",)


def preview_job(upload: Upload) -> Job | None:
    """The job that is reading these files with these settings; None once their preview is there."""
    queue, version, key = job_queue(upload.store.home), upload.version, f"preview-{upload.key}"
    job, preview = queue.get(key), upload.last_preview
    if preview and preview.version == version:
        queue.cancel(lambda other: other.key == key and other.work["version"] != version)
        return None
    work = {"kind": "preview", "upload": upload.key, "version": version}
    return job if job and job.work == work else queue.put(Job(key, "Reading the files", "import", work))


def discard(upload: Upload) -> None:
    job_queue(upload.store.home).cancel(lambda job: job.work.get("upload") == upload.key)
    upload.discard()


def download(store: Store, order: Order) -> None:
    if (job := download_job(store)) and not job.ended:
        raise AnalysisError("A download is already running. Wait for it, or cancel it.")
    job_queue(store.home).put(Job(DOWNLOAD, "Download", "download", {"kind": "download", "order": asdict(order)}))


def download_job(store: Store) -> Job | None:
    return job_queue(store.home).get(DOWNLOAD)


def _planning(names: Sequence[str]) -> Job:
    return Job(f"compute-{'-'.join(names)}", "Planning", "import", {"kind": "compute", "cohorts": list(names)})


def compute(store: Store, *names: str) -> None:
    """Clear out the results that are stale, and queue those that these cohorts lack."""
    queue = job_queue(store.home)
    queue.cancel(lambda job: job.work.get("cohort") in names and job.ended)
    queue.put(_planning(names))


def _cohorts(job: Job) -> list[str]:
    return [job.work["cohort"]] if "cohort" in job.work else job.work.get("cohorts", [])


def cancel(store: Store, subject: str) -> None:
    """`subject` is a cohort, or `DOWNLOAD`."""
    queue = job_queue(store.home)
    queue.cancel(lambda job: job.key == subject or subject in _cohorts(job))
    if store.find(subject):
        queue.put(replace(_planning([subject]), fraction=0, error="Cancelled"))


@dataclass(frozen=True)
class CohortWork:
    running: list[Job]
    waiting: list[Job]
    failed: list[Job]


def work_by_cohort(store: Store) -> dict[str, CohortWork]:
    found: dict[str, CohortWork] = {}
    for job in job_queue(store.home).all():
        for name in _cohorts(job):
            own = found.setdefault(name, CohortWork([], [], []))
            (own.failed if job.error else own.waiting if job.fraction is None else own.running).append(job)
    return dict(sorted(found.items()))
