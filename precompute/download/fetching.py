"""The store's folder of downloads. A file gets there whole and checked, or is put there by hand."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit

from core.atlas.downloads import Source, size_words
from core.atlas.files import checksum, private_folder, publish, publish_text
from core.atlas.store import Store
from core.errors import AnalysisError, InputError
from precompute.download.checks import check_layout, is_published
from precompute.download.transfer import AbsentError, Step, TransferError, UnreachableError, transfer

BY_HAND = "supplied by hand"


class SourceError(AnalysisError):
    """`absent` if the server answered, and has no such file."""

    def __init__(self, words: str, *, absent: bool = False) -> None:
        super().__init__(words)
        self.absent = absent


@dataclass(frozen=True)
class Watcher:
    say: Callable[[str], None]
    step: Step


@dataclass(frozen=True)
class Receipt:
    file: str
    address: str
    date: str
    sha256: str
    size: int
    modified_ns: int


@dataclass
class Fetcher:
    """A `mirror` stands in for every host, and serves the same paths."""

    store: Store
    mirror: str | None
    watcher: Watcher
    unreachable: dict[str, TransferError] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.mirror = self.mirror or os.environ.get("PROGNOMAP_MIRROR")
        if self.mirror and not self.mirror.lower().startswith(("http://", "https://")):
            raise AnalysisError(f"The mirror “{self.mirror}” must begin with http:// or https://.")

    def path(self, source: Source) -> Path:
        return private_folder(self.store.home / "downloads") / source.file

    def address(self, source: Source) -> str:
        return self.mirror.rstrip("/") + urlsplit(source.address).path if self.mirror else source.address

    def _shown(self, address: str) -> str:
        parts = urlsplit(address)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    def announce(self, sources: Sequence[Source]) -> None:
        missing = [source for source in sources if not self.path(source).exists()]
        megabytes, folder = sum(source.megabytes for source in missing), self.path(sources[0]).parent
        if missing:
            self.watcher.say(
                f"Fetching about {size_words(megabytes)} in {len(missing)} file{'s' * (len(missing) > 1)}, to {folder}."
            )
        if megabytes * 1e6 > (free := shutil.disk_usage(folder).free):
            raise AnalysisError(f"Only {size_words(free / 1e6)} are free there. Make room, or set PROGNOMAP_HOME.")

    def _receipt_path(self, source: Source) -> Path:
        return self.path(source).with_name(f"{source.file}.json")

    def _record(self, path: Path, source: Source, address: str) -> Receipt:
        stat = path.stat()
        receipt = Receipt(
            source.file, address, date.today().isoformat(), checksum(path), stat.st_size, stat.st_mtime_ns
        )
        publish_text(json.dumps(asdict(receipt)), self._receipt_path(source), self.store.scratch)
        return receipt

    def _check(self, path: Path, source: Source, *, from_origin: bool) -> None:
        if source.md5 and is_published(path, source):
            return
        check_layout(path, source)
        if source.md5 and from_origin:
            raise InputError("its checksum is not the published one")
        if source.md5:
            self.watcher.say(f"{source.file} has the right layout, but not the checksum of the published file.")

    def _present(self, source: Source) -> Receipt:
        path, record, stat = self.path(source), self._receipt_path(source), self.path(source).stat()
        receipt = Receipt(**json.loads(record.read_bytes())) if record.exists() else None
        if receipt and (receipt.size, receipt.modified_ns) == (stat.st_size, stat.st_mtime_ns):
            return receipt
        if receipt and receipt.sha256 == checksum(path):  # the store was copied
            return receipt
        try:
            self._check(path, source, from_origin=False)
        except InputError as error:
            raise SourceError(
                f"{path} is not {source.title}: {str(error).rstrip('.')}. Delete it, and try again."
            ) from error
        return self._record(path, source, BY_HAND)

    def _transfer(self, source: Source, part: Path) -> str:
        """Returns the address that answered. Xena has added and dropped ".gz" before."""
        address = self.address(source)
        if problem := self.unreachable.get(host := urlsplit(address).netloc):
            raise problem
        try:
            try:
                transfer(address, part, source.title, self.watcher.step)
            except AbsentError:
                if "-hub." not in source.address:
                    raise
                address = address.removesuffix(".gz") if address.endswith(".gz") else f"{address}.gz"
                transfer(address, part, source.title, self.watcher.step)
        except UnreachableError as error:
            self.unreachable[host] = error
            raise
        return address

    def fetch(self, source: Source) -> Receipt:
        if (path := self.path(source)).exists():
            return self._present(source)
        part = private_folder(path.parent / "unfinished") / source.file
        try:
            address = self._transfer(source, part)
            self._check(part, source, from_origin=not self.mirror)
        except (TransferError, InputError) as error:
            if isinstance(error, InputError):
                part.unlink()
            raise SourceError(
                f"Could not get {source.title} from {self._shown(self.address(source))}: {str(error).rstrip('.')}. "
                f"Try again later, or fetch it another way, save it as {path} and download again.",
                absent=isinstance(error, AbsentError),
            ) from error
        receipt = self._record(part, source, self._shown(address))
        publish(part, path)
        return receipt

    def forget(self, source: Source, receipt: Receipt) -> None:
        """For a source that changes: the next download asks for it again. A file supplied by hand stays."""
        if receipt.address == BY_HAND:
            self.watcher.say(f"Used {self.path(source)}, which was {BY_HAND}. Delete it to fetch a newer one.")
        else:
            self.path(source).unlink()
            self._receipt_path(source).unlink()
