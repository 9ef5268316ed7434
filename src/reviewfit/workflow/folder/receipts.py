"""A receipt is a job's log: what the job cost and was computed from, or why it failed."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from reviewfit.files import write_text

Facts = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Receipt:
    seconds: float | None = None
    peak_memory_mb: int | None = None
    threads: int | None = None
    sizes: dict[str, int] = field(default_factory=dict)  # of the outputs, by name
    crc32: dict[str, str] = field(default_factory=dict)  # of the internal outputs
    sha256: dict[str, str] = field(default_factory=dict)  # of the tables, for provenance.json
    made_from: dict[str, str] = field(default_factory=dict)  # the fingerprint: see reruns.py
    facts: Facts = field(default_factory=dict)  # what a job found out for the plan, by location
    error: str | None = None  # a message for the user
    traceback: str | None = None

    def save(self, path: Path) -> None:
        entries = {name: value for name, value in asdict(self).items() if value}
        write_text(path, json.dumps(entries) + "\n")


def read_receipt(path: str | Path) -> Receipt | None:
    """Return None if the file is missing, or if no release of reviewfit wrote it."""
    try:
        entries = dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    succeeded = "made_from" in entries or entries.keys() >= {"peak_memory_mb", "sizes"}
    failed = entries and entries.keys() <= {"error", "traceback"}
    known = entries.keys() & {entry.name for entry in fields(Receipt)}
    return Receipt(**{name: entries[name] for name in known}) if succeeded or failed else None
