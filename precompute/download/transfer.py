"""Bring one address to a file: through proxies and redirects, and onward from where a transfer broke off."""

import json
import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import requests
import urllib3

from core.atlas.downloads import size_words
from core.atlas.text_files import MAX_BYTES
from core.stats.parallel import Progress

PAUSES = (1, 2, 4, 8)
TIMEOUT_SECONDS = 20, 60
CHUNK_BYTES = 1 << 20

Step = Callable[[str], AbstractContextManager[Progress]]


class TransferError(Exception):
    """Says what went wrong, in words that can follow an address."""


class AbsentError(TransferError):
    pass


class UnreachableError(TransferError):
    pass


class _PassingError(TransferError):
    """Worth another try."""


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _marks(address: str, response: requests.Response) -> dict[str, Any]:
    """What tells one version of a file from another. A resumed file must not be half of each of two."""
    headers = response.headers
    size = headers.get("Content-Range" if response.status_code == 206 else "Content-Length", "").rpartition("/")[2]
    tag = headers.get("ETag", "W/")
    version = headers.get("Last-Modified", "") if tag.startswith("W/") else tag
    return {"address": address, "size": int(size) if size.isdecimal() else 0, "version": version}


def _require_success(status: int) -> None:
    # Amazon's storage answers 403 for a file that is not there.
    if status in (403, 404, 410):
        raise AbsentError(f"the server has no such file ({status})")
    if status not in (200, 206):
        raise (_PassingError if status >= 500 or status in (408, 429) else TransferError)(
            f"the server answered {status}"
        )


def _attempt(address: str, part: Path, title: str, step: Step) -> None:
    record, headers, known = part.with_name(f"{part.name}.json"), {"Accept-Encoding": "identity"}, {}
    with suppress(OSError, ValueError):
        known = json.loads(record.read_bytes())
    if offset := _size(part) * (known.get("address") == address):
        headers |= {"Range": f"bytes={offset}-"} | ({"If-Range": known["version"]} if known["version"] else {})
    with requests.get(address, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        status, marks = response.status_code, _marks(address, response)
        continues = marks == known and response.headers.get("Content-Range", "").startswith(f"bytes {offset}-")
        if status == 416 or (status == 206 and not continues):
            part.unlink(missing_ok=True)
            raise _PassingError("the server could not go on from where the transfer stopped")
        _require_success(status)
        offset, total = offset * (status == 206), marks["size"]
        title = f"Fetching {title}" + f" ({size_words(total / 1e6)})" * bool(total)
        with part.open("ab" if offset else "wb") as file, step(title) as progress:
            record.write_text(json.dumps(marks), "utf-8")
            # Undecoded: a server may label a .gz file as gzip-encoded, and its checksum is that of the .gz.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                if max(total, offset := offset + file.write(chunk)) > MAX_BYTES:
                    raise TransferError(f"it is over the limit of {MAX_BYTES / 1e9:g} GB")
                progress(offset / total if total else 0)
            if offset < total:
                raise _PassingError("the connection was cut")
    record.unlink()


def _reason(error: Exception) -> str:
    """The innermost cause, without the proxy's address, which can hold a password."""
    causes = re.findall(r"\[Errno -?\d+\] ([^'\")]+)|(certificate verify failed|timed out)", str(error))
    through = " through the proxy" * isinstance(error, requests.exceptions.ProxyError)
    return f"no connection{through}" + "".join(f" ({''.join(cause).lower()})" for cause in causes[-1:])


def transfer(address: str, part: Path, title: str, step: Step) -> None:
    """Only tries that got no further than earlier ones count against the limit."""
    n_failures, furthest = 0, _size(part)
    while True:
        try:
            return _attempt(address, part, title, step)
        except (requests.ConnectionError, requests.Timeout) as error:
            problem: TransferError = UnreachableError(_reason(error))
        except urllib3.exceptions.HTTPError:
            problem = TransferError("the connection was cut")
        except _PassingError as error:
            problem = error
        except requests.RequestException as error:
            raise TransferError(f"it cannot be asked for ({type(error).__name__})") from error
        n_failures, furthest = (0 if _size(part) > furthest else n_failures + 1), max(furthest, _size(part))
        if n_failures > len(PAUSES):
            raise problem
        time.sleep(PAUSES[n_failures - 1] if n_failures else 0)
