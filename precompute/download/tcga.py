"""Fetch TCGA's files, part them by cohort, and hand each cohort's folder to the importer."""

import shutil
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from core.atlas.downloads import COHORT_ROLES, METHYLATION_ROLES, Order, Source, source, tcga_sources
from core.atlas.files import draft_folder, private_folder
from core.atlas.layers import LAYERS
from core.errors import AnalysisError, InputError
from precompute.download.fetching import Fetcher, Receipt, SourceError
from precompute.download.importing import import_download, may_replace
from precompute.ingest.calls import used_columns
from precompute.ingest.heads import Head, read_head
from precompute.ingest.pan_cancer import cohort_of_patients, part_by_cohort
from precompute.ingest.report import examples

CITATION = (
    "The Cancer Genome Atlas PanCanAtlas, from the GDC and UCSC Xena (Goldman 2020). Survival: Liu J et al., Cell "
    "2018;173:400-416. Mutations: Ellrott 2018. Arms: Taylor 2018. Immune cells: Thorsson 2018."
)


def _kept_columns(head: Head, role: str) -> list[int] | None:
    if role == "purity":
        return sorted({head.find("array", "sample") or 0, head.find("purity") or 0})
    return used_columns(head) if role == "mutations" else None


@dataclass
class TcgaDownload:
    """A source that fails stops no other. `failures` has what to tell the user, by source."""

    fetcher: Fetcher
    order: Order
    receipts: dict[Source, Receipt] = field(default_factory=dict)
    failures: dict[Source, str] = field(default_factory=dict)

    @cached_property
    def _sources(self) -> dict[str, list[Source]]:
        """By cohort. One that has methylation keeps it."""
        stored = (cohort.manifest for cohort in self.fetcher.store.cohorts())
        having = {m.name.upper() for m in stored if m.origin == "download" and "methylation" in m.layers}
        return {
            code: tcga_sources([code], methylation=self.order.methylation or code in having)
            for code in self.order.tcga_codes
        }

    def _fetch(self, codes: list[str]) -> None:
        sources = list(dict.fromkeys(source for code in codes for source in self._sources[code]))
        self.fetcher.announce(sources)
        for wanted in sources:
            try:
                self.receipts[wanted] = self.fetcher.fetch(wanted)
            except SourceError as error:
                if wanted.role == "clinical":
                    raise
                if error.absent and wanted.role in COHORT_ROLES:
                    self.fetcher.watcher.say(f"Skipped the {wanted.title}, which the server does not have.")
                else:
                    self.failures[wanted] = str(error)

    def _own_receipts(self, code: str) -> list[Receipt]:
        return [self.receipts[wanted] for wanted in self._sources[code] if wanted in self.receipts]

    def _is_due(self, code: str) -> bool:
        if (stored := self.fetcher.store.find(code)) is None:
            return True
        manifest, say = stored.manifest, self.fetcher.watcher.say
        missing = [wanted for wanted in self._sources[code] if wanted not in self.receipts]
        if lost := [
            w.title for w in missing if w.file in manifest.sources or (w in self.failures and w.role in manifest.layers)
        ]:
            say(f"{code} stays as it is: it would lose its {examples(lost)}.")
            return False
        if not self.order.replace and manifest.sources == {r.file: r.sha256 for r in self._own_receipts(code)}:
            say(f"{code} is up to date.")
            return False
        return True

    def _part(self, codes: list[str], scratch: Path) -> None:
        cohort_of, watcher = cohort_of_patients(self.fetcher.path(source("clinical"))), self.fetcher.watcher
        for shared in [found for found in self.receipts if found.role not in (*COHORT_ROLES, METHYLATION_ROLES[1])]:
            path = self.fetcher.path(shared)
            targets = {
                code: private_folder(scratch / code) / f"{shared.role}.tsv"
                for code in codes
                if shared in self._sources[code]
            }
            try:
                with watcher.step(f"Sorting {shared.title} by cohort") as progress:
                    parted = part_by_cohort(
                        path, _kept_columns(read_head(path), shared.role), cohort_of, targets, progress
                    )
            except InputError as error:
                self.failures[shared] = f"{error} Delete {path}, and download again."
                del self.receipts[shared]
                for target in targets.values():
                    target.unlink(missing_ok=True)
                continue
            if parted.strays:
                watcher.say(
                    f"Left out {len(parted.strays):,} samples of {path.name} whose patients TCGA-CDR does not "
                    f"list ({examples(sorted(parted.strays), 2)})."
                )

    def _import(self, code: str, folder: Path) -> None:
        sources, say = [wanted for wanted in self._sources[code] if wanted in self.receipts], self.fetcher.watcher.say
        files = {
            self.fetcher.path(wanted): wanted.role for wanted in sources if wanted.role in (*COHORT_ROLES, "probe_map")
        }
        files |= {path: "clinical" if path.stem == "purity" else path.stem for path in sorted(folder.iterdir())}
        if not (folder / "clinical.tsv").exists():
            say(f"Skipped {code}: the clinical table has none of its patients.")
            return
        if (purity := folder / "purity.tsv").exists():  # its column "array" holds the samples
            purity.write_text(purity.read_text("utf-8").replace("array\t", "sample\t", 1), "utf-8")
        settings = {
            "name": code,
            "cancer": code,
            "citation": CITATION,
            "files": {path.name: role for path, role in files.items()},
            "units": {wanted.role: wanted.unit for wanted in sources if wanted.unit},
        }
        manifest = import_download(
            self.fetcher, list(files), settings, self._own_receipts(code), replace=self.order.replace
        )
        failed = {wanted.role for wanted in self.failures}
        asked = [wanted.role for wanted in self._sources[code] if wanted.role in LAYERS and wanted.role not in failed]
        if lacking := [LAYERS[role].title.lower() for role in asked if role not in manifest.layers]:
            say(f"  {code} has no tumours with {examples(lacking, 8)}; skipped.")

    def run(self) -> list[str]:
        """Returns what went wrong."""
        codes, problems = [], []
        for code in self.order.tcga_codes:
            if not may_replace(self.fetcher.store, code, asked=self.order.replace):
                problems.append(
                    f"{code} was not downloaded: you imported a cohort of that name. Remove it, or use --replace."
                )
            else:
                codes.append(code)
        if codes:
            self._fetch(codes)
        if due := list(filter(self._is_due, codes)):
            with draft_folder(self.fetcher.store.scratch) as scratch:
                self._part(due, scratch)
                for code in filter(self._is_due, due):
                    try:
                        self._import(code, scratch / code)
                    except AnalysisError as error:
                        problems.append(f"{code} was not imported. {error}")
                    shutil.rmtree(scratch / code)
        return [*self.failures.values(), *problems]
