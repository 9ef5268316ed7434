"""The version of the code behind each rule. When it changes, the rule's jobs run again.

It is a digest of whole packages, as syntax trees without comments or docstrings, and of the
libraries' versions. Each level includes those before it. A test checks that no stage imports
anything above its level.
"""

import ast
import functools
import hashlib
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from reviewfit.workflow.digests import DigestCache, sha256_of
from reviewfit.workflow.nodes import digest

PACKAGE = Path(__file__).resolve().parents[1]
_SUFFIXES = {".py", ".html", ".css", ".js", ".toml"}


@dataclass(frozen=True)
class Level:
    rules: str
    sources: str  # globs within the package, beside the rules' own stages
    libraries: str


LEVELS = (
    Level(
        rules="read tokenize copies split vocab selection count",
        sources="*.py config/* io/**/* text/* corpus/* features/* "
        "workflow/job.py workflow/specs.py",
        libraries="numpy numba pyarrow pystemmer regex chardet ijson msgspec python-calamine "
        "python-dateutil dateparser",
    ),
    Level(
        rules="fit blend external evaluate condition",
        sources="solvers/* scoring/* model/* training/* analysis/*",
        libraries="scipy",
    ),
    Level(rules="sentences draft themes", sources="themes/*", libraries="pyyaml"),
    Level(
        rules="compare tables figures terms transfer profile examples theme_table study summary "
        "report splits predictions checksum provenance",
        sources="report/**/* workflow/digests.py workflow/receipts.py",
        libraries="matplotlib jinja2",
    ),
)
# A download is the same whatever code fetched it, so it has no version.
RULES = ("download", *(rule for level in LEVELS for rule in level.rules.split()))


def source_files(level: Level) -> list[Path]:
    patterns = [*level.sources.split(), *(f"workflow/stages/{r}.py" for r in level.rules.split())]
    files = (file for pattern in patterns for file in PACKAGE.glob(pattern))
    return sorted(file for file in files if file.suffix in _SUFFIXES)


def code_versions(cache: DigestCache) -> dict[str, str]:
    """By rule. A new working folder finds the syntax digests beside the compiled code."""
    beside = DigestCache(PACKAGE / "__pycache__" / f"digests.{sys.implementation.cache_tag}.json")

    def remembered_syntax(file: Path) -> str:
        return beside.of(file, syntax_digest)

    versions, current = {"download": ""}, str(sys.version_info[:2])
    for level in LEVELS:
        sources = [
            cache.of(file, remembered_syntax if file.suffix == ".py" else sha256_of)
            for file in source_files(level)
        ]
        current = digest([current, sources, [version(name) for name in level.libraries.split()]])
        versions |= dict.fromkeys(level.rules.split(), current)
    beside.save()
    return versions


def syntax_digest(file: Path) -> str:
    return _syntax_digest(file.read_bytes())


@functools.cache
def _syntax_digest(source: bytes) -> str:
    tree = ast.parse(source)
    scopes: list[ast.Module | ast.ClassDef | ast.FunctionDef] = [tree]
    for scope in scopes:
        if ast.get_docstring(scope, clean=False) is not None:
            del scope.body[0]
        scopes += [node for node in scope.body if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()
