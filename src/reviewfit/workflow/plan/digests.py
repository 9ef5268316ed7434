"""Hashes of files, and a cache that avoids reading an unchanged file twice."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from zlib_ng import zlib_ng

from reviewfit.files import sha256_of, write_text


def crc32_of(path: Path) -> str:
    """Return a checksum that detects damage, and is faster to compute than SHA-256."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 18):
            checksum = zlib_ng.crc32(chunk, checksum)  # many times faster than the standard zlib's
    return f"{checksum:08x}"


class DigestCache:
    """Results stored in a JSON file. Losing the file costs time, but changes no result."""

    def __init__(self, file: Path = Path(".snakemake/reviewfit-digests.json")) -> None:
        self._file, self._changed = file, False
        try:
            self._entries: dict[str, list[str]] = dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._entries = {}

    def of(self, path: Path, compute: Callable[[Path], str] = sha256_of) -> str:
        """Return `compute(path)`, from the cache if the file's size and times are unchanged."""
        # The change time reveals a new file that was given the same size and modification time.
        status, key = path.stat(), f"{compute.__name__} {os.path.abspath(path)}"
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return self.get(key, stamp, lambda: compute(path))

    def get(self, key: str, stamp: str, compute: Callable[[], str]) -> str:
        """Return the key's value, and compute it again if it was stored with another stamp."""
        if self._entries.get(key, [])[:1] != [stamp]:
            self._entries[key], self._changed = [stamp, compute()], True
        return self._entries[key][1]

    def save(self) -> None:
        if self._changed:
            with suppress(OSError):
                write_text(self._file, json.dumps(self._entries))
            self._changed = False
