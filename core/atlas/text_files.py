"""A user's file as bytes or text, whatever its compression and encoding."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from core.errors import InputError

MAX_BYTES = 2_000_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def _open_zip(path: Path, mode: str) -> Any:
    archive = zipfile.ZipFile(path)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{path.name} holds {len(members)} files; it must hold exactly one.")
    return archive.open(members[0])


OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".bz2": bz2.open,
    ".zip": _open_zip,
}


def read_bytes(path: Path) -> bytes:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            data: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read; it may be damaged or cut off ({error}).") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES / 1e9:g} GB, uncompressed.")
    return data


def read_text(path: Path) -> str:
    match = from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path.name} is not a text file. Save it as TSV, CSV or xlsx.")
    return text.removeprefix("\ufeff")
