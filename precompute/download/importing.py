"""Import what was fetched, and record where it came from."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from core.atlas.files import draft_folder
from core.atlas.manifest import Manifest
from core.atlas.store import Store
from precompute.download.fetching import Fetcher, Receipt
from precompute.ingest.importer import read_cohort
from precompute.ingest.report import Report
from precompute.ingest.sources import find_sources


def may_replace(store: Store, name: str, *, asked: bool) -> bool:
    """A download supersedes an earlier one, but a cohort that the user imported only if `asked`."""
    stored = store.find(name)
    return asked or stored is None or stored.manifest.origin != "import"


def import_download(
    fetcher: Fetcher, paths: Sequence[Path], settings: Mapping[str, Any], receipts: Sequence[Receipt], *, replace: bool
) -> Manifest:
    store, name, report = fetcher.store, settings["name"], Report()
    with draft_folder(store.scratch) as scratch, fetcher.watcher.step(f"Importing {name}") as progress:
        sources, checksums = find_sources(paths, scratch, None, settings, report), {r.file: r.sha256 for r in receipts}
        manifest, contents = read_cohort(sources, checksums, name, "download", report, progress)
        downloads = {receipt.file: {"address": receipt.address, "date": receipt.date} for receipt in receipts}
        manifest = dataclasses.replace(manifest, downloads=downloads)
        store.save(manifest, contents, replace=may_replace(store, name, asked=replace))
    endpoint = manifest.default_endpoint
    fetcher.watcher.say(
        f"{name}: {manifest.patients:,} patients, {manifest.endpoints[endpoint].events:,} {endpoint} events; "
        f"{', '.join(manifest.layers) or 'clinical data only'}."
    )
    return manifest
