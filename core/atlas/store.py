"""The store: one folder of cohorts, cached results and queued jobs."""

import os
import re
import shutil
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path

from core.atlas import manifest as manifests
from core.atlas.cohort import Cohort
from core.atlas.files import Contents, checksum, draft_folder, fingerprint, private_folder, publish, write_contents
from core.atlas.manifest import Manifest
from core.errors import AnalysisError

COHORT_NAME = re.compile(r"[^\W_][\w-]{0,63}")
ABANDONED_AFTER_SECONDS = 3600


@lru_cache(maxsize=256)
def _open_cohort(manifest_path: Path, manifest_text: str) -> Cohort:
    manifest, digests, folder = manifests.decode(manifest_text)
    return Cohort(manifest, digests, manifest_path.parent / folder, manifest_path.parents[2])


@dataclass(frozen=True)
class Store:
    """A `public` store hides the cohorts that users imported."""

    home: Path
    public: bool = False

    @classmethod
    def default(cls, *, public: bool = False) -> "Store":
        home = os.environ.get("PROGNOMAP_HOME") or user_data_path("prognomap", appauthor=False)
        return cls(Path(home).expanduser().absolute(), public)

    def lock(self, name: str) -> FileLock:
        return FileLock(private_folder(self.home / "locks") / f"{name}.lock", mode=0o600)

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"

    def cohorts(self) -> list[Cohort]:
        paths = sorted(self.home.glob("cohorts/*/manifest.json"))
        cohorts = [_open_cohort(path, path.read_text(encoding="utf-8")) for path in paths]
        return [cohort for cohort in cohorts if not (self.public and cohort.manifest.origin == "import")]

    def find(self, name: str) -> Cohort | None:
        return next((cohort for cohort in self.cohorts() if cohort.name.casefold() == name.casefold()), None)

    def cohort(self, name: str) -> Cohort:
        if cohort := self.find(name):
            return cohort
        names = ", ".join(cohort.name for cohort in self.require_cohorts())
        raise AnalysisError(f"There is no cohort called “{name}”. The cohorts are {names}.")

    def require_cohorts(self) -> list[Cohort]:
        if cohorts := self.cohorts():
            return cohorts
        raise AnalysisError(
            "There are no cohorts yet. Run “prognomap” for the starter, “prognomap "
            "download” or “prognomap import FOLDER”."
        )

    def check_name(self, name: str, *, replace: bool) -> None:
        """Refuse a name that is unusable, or that would overwrite the user's data unasked."""
        if not COHORT_NAME.fullmatch(name):
            raise AnalysisError(f"“{name}” cannot name a cohort. Use --name with up to 64 letters, digits, _ or -.")
        existing = self.find(name)
        if existing and existing.manifest.origin != "starter" and not replace:
            raise AnalysisError(f"{existing.name} is already imported. Use --replace to overwrite it, or --name.")

    def save(self, manifest: Manifest, contents: Contents, *, replace: bool = False) -> Cohort:
        with draft_folder(self.scratch) as draft:
            write_contents(draft, contents)
            checksums = defaultdict(list)
            for path in sorted(draft.iterdir()):
                checksums[path.name.partition(".")[0]].append(checksum(path))
            return self.adopt(
                manifest, {part: fingerprint(sums) for part, sums in checksums.items()}, draft, replace=replace
            )

    def adopt(self, manifest: Manifest, digests: dict[str, str], data: Path, *, replace: bool) -> Cohort:
        """Move the data beside any older version, then switch the manifest in one step."""
        folder, version = self.home / "cohorts" / manifest.name.casefold(), fingerprint(digests, time.time_ns())
        with draft_folder(self.scratch) as draft, self.lock("cohorts"):
            self.check_name(manifest.name, replace=replace)
            (draft / "manifest.json").write_text(manifests.encode(manifest, digests, version), "utf-8")
            publish(data, folder / version)
            publish(draft / "manifest.json", folder / "manifest.json")
            for old in folder.iterdir():
                if old.is_dir() and old.name != version:
                    shutil.rmtree(old, ignore_errors=True)
        return self.cohort(manifest.name)

    def remove(self, name: str) -> None:
        with self.lock("cohorts"):
            folder = self.cohort(name).folder.parent
            (folder / "manifest.json").unlink()
            shutil.rmtree(folder, ignore_errors=True)

    def clear_scratch(self) -> None:
        """Delete drafts that a killed process left behind."""
        for draft in self.scratch.glob("*"):
            if draft.exists() and time.time() - draft.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                shutil.rmtree(draft, ignore_errors=True)
