"""The queue of results to compute, shared between the web process and the worker."""

import time
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from diskcache import Cache, JSONDisk

from core.atlas.files import private_folder


@dataclass(frozen=True)
class Job:
    """`fraction` is None until it starts. A job that someone is `awaiting` runs before the others."""

    key: str
    recipe: dict[str, Any]
    quick: bool
    awaited: bool
    queued_at: float
    fraction: float | None = None
    error: str = ""


class JobQueue:
    def __init__(self, folder: Path) -> None:
        self._jobs = Cache(private_folder(folder), disk=JSONDisk, eviction_policy="none")

    def get(self, key: str) -> Job | None:
        fields = self._jobs.get(key)
        return Job(**fields) if fields else None

    def all(self) -> list[Job]:
        return [job for key in list(self._jobs) if (job := self.get(key))]

    def _put(self, job: Job) -> Job:
        self._jobs[job.key] = asdict(job)
        return job

    def submit(self, key: str, recipe: dict[str, Any], *, quick: bool, awaited: bool) -> Job:
        with self._jobs.transact():
            job = self.get(key)
            if job and (job.awaited or not awaited):
                return job
            return self._put(replace(job, awaited=True) if job else Job(key, recipe, quick, awaited, time.time()))

    def claim(self, *, quick: bool) -> Job | None:
        with self._jobs.transact():
            waiting = [job for job in self.all() if job.quick == quick and job.fraction is None]
            first = min(waiting, key=lambda job: (not job.awaited, job.queued_at), default=None)
            return self._put(replace(first, fraction=0.0)) if first else None

    def report(self, key: str, fraction: float, error: str = "") -> None:
        with self._jobs.transact():
            if job := self.get(key):
                self._put(replace(job, fraction=fraction, error=error))

    def finish(self, key: str) -> None:
        self._jobs.delete(key)

    def restart(self) -> None:
        """Put back what an earlier worker left unfinished, or failed at."""
        with self._jobs.transact():
            for job in self.all():
                self._put(replace(job, fraction=None, error=""))


@cache
def job_queue(home: Path) -> JobQueue:
    return JobQueue(home / "jobs")
