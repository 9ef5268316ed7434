"""Write files atomically, and hash them with a cache that avoids reading a file twice."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zlib_ng import zlib_ng

PARTIAL_SUFFIX = ".partial"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_durably(path: Path, content: bytes | bytearray) -> None:
    """Write a file and sync it before renaming it, so that a power cut leaves no empty file."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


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
