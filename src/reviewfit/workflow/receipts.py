"""A job's log: what it cost and what it was made from, or why it failed."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from reviewfit.files import write_text


@dataclass(frozen=True)
class Receipt:
    seconds: float | None = None
    peak_memory_mb: int | None = None
    threads: int | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # of the outputs, by name
    sha256: dict[str, str] = field(default_factory=dict)  # of its tables as written, by name
    fingerprint: str | None = None  # of the node's digest, its spec and the code's version
    error: str | None = None  # a sentence
    traceback: str | None = None

    def save(self, path: Path) -> None:
        write_text(path, json.dumps({k: v for k, v in asdict(self).items() if v}) + "\n")

    def finds_truncated(self, name: str, path: str) -> bool:
        return os.path.isfile(path) and os.path.getsize(path) < self.sizes.get(name, 0)


def read_receipt(path: str | Path) -> Receipt | None:
    """None if the log is gone, or if no release of reviewfit wrote it."""
    try:
        entries = dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    known = {own.name: entries[own.name] for own in fields(Receipt) if own.name in entries}
    succeeded = entries.keys() >= {"peak_memory_mb", "sizes"}
    failed = entries and entries.keys() <= {"error", "traceback"}
    return Receipt(**known) if succeeded or failed else None
