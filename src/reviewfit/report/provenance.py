"""The contents of provenance.json: the data, config and software that a study ran with."""

import hashlib
import json
import platform
import shutil
import subprocess
from dataclasses import dataclass
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Self

from reviewfit import __version__
from reviewfit.config.grid import ResolvedConfig
from reviewfit.corpus.partition import SplitReport
from reviewfit.record import Record

_PACKAGES = "snakemake numpy scipy numba pyarrow pandas matplotlib pystemmer regex onnxruntime"
_MAX_LISTED_FILES = 100
_SOURCE_ROOT = Path(__file__).resolve().parents[1]
_SOURCE_SUFFIXES = {".py", ".html", ".css", ".js", ".toml"}


@dataclass(frozen=True)
class CodeVersion:
    """Identifies reviewfit's source more exactly than its version number."""

    commit: str | None  # of a checkout, or of an installation from git
    modified: bool | None  # whether the checkout's package differs from that commit
    digest: str  # the SHA-256 of the package's source files, the same however it was installed


@dataclass(frozen=True)
class Checksums(Record):
    sha256: dict[str, str]

    @classmethod
    def of(cls, location: str, by_file: dict[str, str]) -> Self:
        """List each file's digest, or for many files one digest of their digests in name order."""
        if len(by_file) <= _MAX_LISTED_FILES:
            return cls(by_file)
        return cls({location: hashlib.sha256("".join(by_file.values()).encode()).hexdigest()})


@dataclass(frozen=True)
class LastRun(ResolvedConfig):
    """The part of provenance.json that is the same in every release."""

    sha256: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True)
class Provenance(LastRun):
    datasets: dict[str, SplitReport]
    platform: str
    code: CodeVersion
    tables: dict[str, str]  # each table's SHA-256, by its path from the output folder


def library_versions() -> dict[str, str]:
    versions = {"reviewfit": __version__, "python": platform.python_version()}
    return versions | {name: version(name) for name in _PACKAGES.split()}


def code_version() -> CodeVersion:
    digest = hashlib.sha256()
    for file in sorted(path for path in _SOURCE_ROOT.rglob("*") if path.suffix in _SOURCE_SUFFIXES):
        name = file.relative_to(_SOURCE_ROOT).as_posix()
        digest.update(f"{name}\0".encode() + hashlib.sha256(file.read_bytes()).digest())
    # Check that git tracks the package: it may be installed inside the user's repository.
    if _git("ls-files", "__init__.py") and (commit := _git("rev-parse", "HEAD")):
        return CodeVersion(commit, bool(_git("status", "--porcelain", ".")), digest.hexdigest())
    return CodeVersion(_installed_commit(), None, digest.hexdigest())


def _git(*arguments: str) -> str:
    """Return the command's output, or nothing if it fails or git is not installed."""
    if not shutil.which("git"):
        return ""
    command = ["git", "--no-optional-locks", "-C", str(_SOURCE_ROOT), *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    return "" if process.returncode else process.stdout.strip()


def _installed_commit() -> str | None:
    for distribution in distributions(name="reviewfit", path=[str(_SOURCE_ROOT.parent)]):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        commit: str | None = origin.get("vcs_info", {}).get("commit_id")
        return commit
    return None
