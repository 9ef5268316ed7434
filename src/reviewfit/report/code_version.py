"""Which reviewfit this is, more exactly than its version number says."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_SUFFIXES = {".py", ".html", ".css", ".js", ".toml"}


@dataclass(frozen=True)
class CodeVersion:
    commit: str | None  # of a checkout, or of an installation from git
    modified: bool | None  # whether the checkout's package differs from that commit
    digest: str  # the SHA-256 of the package's source files, the same however it was installed


def code_version() -> CodeVersion:
    digest = hashlib.sha256()
    for file in sorted(own for own in _PACKAGE.rglob("*") if own.suffix in _SUFFIXES):
        name = file.relative_to(_PACKAGE).as_posix()
        digest.update(f"{name}\0".encode() + hashlib.sha256(file.read_bytes()).digest())
    # An environment may lie within the user's own repository, whose commit is not this code's.
    if _git("ls-files", "__init__.py") and (commit := _git("rev-parse", "HEAD")):
        return CodeVersion(commit, bool(_git("status", "--porcelain", ".")), digest.hexdigest())
    return CodeVersion(_installed_commit(), None, digest.hexdigest())


def _git(*words: str) -> str:
    """What it prints. That is nothing outside a repository, and without git."""
    if not shutil.which("git"):
        return ""
    command = ["git", "--no-optional-locks", "-C", str(_PACKAGE), *words]
    ran = subprocess.run(command, capture_output=True, text=True)
    return "" if ran.returncode else ran.stdout.strip()


def _installed_commit() -> str | None:
    for found in distributions(name="reviewfit", path=[str(_PACKAGE.parent)]):
        origin = json.loads(found.read_text("direct_url.json") or "{}")
        commit: str | None = origin.get("vcs_info", {}).get("commit_id")
        return commit
    return None
