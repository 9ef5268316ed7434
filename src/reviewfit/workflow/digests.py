"""Digests of files, each computed once and then known by the file's size and times."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from reviewfit.files import write_text

CACHE = Path(".snakemake/reviewfit-digests.json")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class DigestCache:
    """Losing the cache costs time and changes no result."""

    def __init__(self, file: Path = CACHE) -> None:
        self._file, self._changed = file, False
        try:
            self._known: dict[str, list[str]] = dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._known = {}

    def of(self, path: Path, compute: Callable[[Path], str] = sha256_of) -> str:
        # The change time tells a file from another that was given the same size and modified time.
        status, key = path.stat(), f"{compute.__name__} {os.path.abspath(path)}"
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return self.remembered(key, stamp, lambda: compute(path))

    def remembered(self, key: str, stamp: str, compute: Callable[[], str]) -> str:
        """It is computed again whenever the stamp differs."""
        if self._known.get(key, [])[:1] != [stamp]:
            self._known[key], self._changed = [stamp, compute()], True
        return self._known[key][1]

    def save(self) -> None:
        if self._changed:
            with suppress(OSError):
                write_text(self._file, json.dumps(self._known))
