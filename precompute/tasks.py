"""What the data page asks of the worker, besides results. Readers are imported when first needed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.downloads import Order
from core.atlas.jobs import JobWatch
from core.atlas.store import Store
from core.atlas.uploads import Preview, Upload
from core.errors import AnalysisError
from core.recipes.registry import tidy
from precompute.plan import make_plan


def queue_missing(cohorts: Sequence[Cohort]) -> None:
    for recipe in make_plan(cohorts).missing:
        recipe.submit(awaited=False)


def preview(store: Store, work: dict[str, Any], watch: JobWatch) -> None:
    """A real import into a store of its own, so that what the user confirms is what they saw."""
    from precompute.ingest.importer import import_files
    from precompute.ingest.report import QuestionError, Report

    upload, report = Upload(store, work["upload"]), Report()
    version, files = upload.version, sorted(upload.files.iterdir())
    trial, problem = upload.trial_store(version), ""
    try:
        name = import_files(
            trial, files, settings=upload.settings, replace=True, report=report, progress=watch.progress
        ).name
    except AnalysisError as error:
        name, problem = "", error.question if isinstance(error, QuestionError) else str(error)
    finally:
        if not upload.files.is_dir():  # discarded meanwhile
            upload.discard()
    if upload.files.is_dir():
        upload.record(Preview(version, report.decisions, name, problem, report.names))


def read_submission(path: Path) -> pd.DataFrame:
    from precompute.ingest import submissions

    return submissions.read_submission(path)


def download(store: Store, work: dict[str, Any], watch: JobWatch) -> None:
    from precompute.download.fetching import Watcher
    from precompute.download.orders import carry_out

    carry_out(store, Order(**work["order"]), None, Watcher(watch.say, watch.step))


def compute(store: Store, work: dict[str, Any], watch: JobWatch) -> None:
    tidy(store)
    queue_missing([cohort for cohort in store.cohorts() if cohort.name in work["cohorts"]])


TASKS: dict[str, Callable[[Store, dict[str, Any], JobWatch], None]] = {
    "preview": preview,
    "download": download,
    "compute": compute,
}
