"""Writing files whole or not at all, and the JSON documents that nodes store."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from reviewfit.errors import UserError

FORMAT_VERSION = 1
PARTIAL_SUFFIX = ".partial"

Json = dict[str, Any]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path to write to. It becomes `path` only if the block ends without an error."""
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


def versioned(document: Mapping[str, Any], indent: int | None = None) -> str:
    """The document as JSON, with the format version as its first key."""
    return json.dumps({"format_version": FORMAT_VERSION, **document}, indent=indent)


def write_json(path: Path, document: Mapping[str, Any], indent: int | None = None) -> None:
    write_text(path, versioned(document, indent) + "\n")


def read_json(path: Path) -> Json:
    return parse_versioned(path.read_bytes(), path)


def read_log(path: str | Path) -> Json:
    """What a node's last job logged: its costs and sizes, or its error. Logs may be deleted."""
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def parse_versioned(raw: bytes, path: Path) -> Json:
    """The document that `versioned` wrote, unless it is damaged or from a later release."""
    try:
        document: Json = json.loads(raw)
        version = int(document.pop("format_version"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise damaged(path) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this reviewfit reads up to version "
            f"{FORMAT_VERSION}. Upgrade reviewfit to open it."
        )
    return document


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, or reviewfit did not write it. If a study made it, delete it and run "
        "the study again."
    )
