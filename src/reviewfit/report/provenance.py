"""provenance.json: what a study ran on, and with."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

from reviewfit import __version__
from reviewfit.config.grid import ResolvedConfig
from reviewfit.corpus.partition import SplitReport
from reviewfit.record import Record
from reviewfit.report.code_version import CodeVersion, code_version
from reviewfit.report.tables.profile import Profile

_PACKAGES = "snakemake numpy scipy numba pyarrow pandas matplotlib pystemmer regex"
_MOST_LISTED = 100


@dataclass(frozen=True)
class Checksums(Record):
    sha256: dict[str, str]

    @classmethod
    def of(cls, location: str, by_file: dict[str, str]) -> Self:
        """Many files get one digest, of their digests in the order of their names."""
        if len(by_file) <= _MOST_LISTED:
            return cls(by_file)
        return cls({location: hashlib.sha256("".join(by_file.values()).encode()).hexdigest()})


@dataclass(frozen=True)
class LastRun(ResolvedConfig):
    """The part of provenance.json that every release writes alike."""

    sha256: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True)
class Provenance(LastRun):
    datasets: dict[str, SplitReport]
    platform: str
    code: CodeVersion
    tables: dict[str, str]  # the SHA-256 of each, by its path from the output folder

    @classmethod
    def of(
        cls,
        resolved: ResolvedConfig,
        checksums: Sequence[Checksums],
        profiles: Sequence[Profile],
        tables: dict[str, str],
    ) -> Self:
        versions = {"reviewfit": __version__, "python": platform.python_version()}
        return cls(
            config=resolved.config,
            sha256={name: digest for own in checksums for name, digest in own.sha256.items()},
            datasets={profile.dataset: profile.split for profile in profiles},
            versions=versions | {name: version(name) for name in _PACKAGES.split()},
            platform=platform.platform(),
            code=code_version(),
            tables=dict(sorted(tables.items())),
        )
