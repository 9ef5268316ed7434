"""What the plan must know of the user's files: that they exist, their sizes, and their content."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from reviewfit.config.choices import StopListName
from reviewfit.config.grid import StudyConfig
from reviewfit.config.theme_lists import AUTO, ThemeLists, is_edited, read_themes
from reviewfit.errors import UserError
from reviewfit.paths import SAMPLE, is_literal, is_url, locate, split_members
from reviewfit.workflow.digests import DigestCache
from reviewfit.workflow.nodes import digest

_PACKED = {".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".xlsx", ".parquet"}
_READ_WHOLE = {*_PACKED, ".csv", ".tsv", ".arrow", ".feather", ".tar"}
_IN_LINES = {".jsonl", ".ndjson"}
_PACKING = 4  # the usual ratio of text to its compressed form
_UNSEEN_MEGABYTES = 2000  # assumed for a URL or a generated file


@dataclass(frozen=True)
class Found:
    """Of one location: an entry of `path`, a table to join, a stop list, scores or themes."""

    megabytes: float = 1.0  # of text, roughly
    largest_megabytes: float = 1.0  # of one file
    most_readers: float = 1  # the jobs that can share the reading, as far as the suffixes tell
    in_lines: bool = False  # every file can be cut between any two lines
    sha256: dict[str, str] = field(default_factory=dict)  # of each local file
    # The file or folder as a rule's input. A glob is none, nor a name that Snakemake would fill in.
    input: str | None = None
    open_ended: bool = False  # its content is not known yet
    themes: ThemeLists | None = None  # what a file of them holds


_UNSEEN = Found(_UNSEEN_MEGABYTES, _UNSEEN_MEGABYTES, math.inf, open_ended=True)


def stop_file(stopwords: str) -> list[str]:
    return [] if stopwords in get_args(StopListName) else [stopwords]


def theme_file(study: StudyConfig, dataset: str) -> str | None:
    """Where a dataset's themes are listed, unless that is in the config."""
    themes = study.datasets[dataset].themes
    if themes == AUTO:
        return str(Path(study.output, "themes", f"{dataset}.yaml"))
    return os.path.expanduser(themes) if isinstance(themes, str) else None


def _theme_files_read(study: StudyConfig) -> list[str]:
    """A draft is one of them once it is edited, and is then made no more."""
    files = ((theme_file(study, name), study.datasets[name].themes) for name in study.themed)
    return [file for file, given in files if file and (given != AUTO or is_edited(Path(file)))]


def locations_read(study: StudyConfig) -> list[str]:
    datasets = [path for name in study.used_datasets for path in study.datasets[name].locations]
    stop_lists = [path for point in study.points for path in stop_file(point.stopwords)]
    scores = [file.path for file in study.external_files]
    return list(dict.fromkeys([*datasets, *stop_lists, *scores, *_theme_files_read(study)]))


def generated_paths(study: StudyConfig) -> set[str]:
    reviews = {path for own in study.datasets.values() if own.generated for path in own.path}
    return reviews | {file.path for file in study.external_files if file.generated}


def survey(study: StudyConfig, cache: DigestCache) -> dict[str, Found]:
    """Look once at every location that the study's experiments read."""
    generated = generated_paths(study)
    for file in (own for own in study.external_files if not own.generated):
        try:
            locate(file.path)
        except UserError as error:
            raise UserError(
                f"{error} `external` names it. To get the splits to score, run without it first."
            ) from None
    lists = {file: Found(themes=read_themes(Path(file))) for file in _theme_files_read(study)}
    return lists | {
        location: (
            replace(_UNSEEN, input=_head(location))
            if location in generated
            else look(location, cache)
        )
        for location in locations_read(study)
        if location not in lists
    }


def look(location: str, cache: DigestCache | None = None) -> Found:
    """Without a cache, the files are measured but not hashed."""
    if location == SAMPLE:
        return Found()
    if is_url(location):
        return _UNSEEN
    files, head = locate(location), _head(location)
    suffixes = [file.suffix.lower() for file in files]
    sizes = [
        file.stat().st_size * (_PACKING if suffix in _PACKED else 1) / 1e6
        for file, suffix in zip(files, suffixes, strict=True)
    ]
    return Found(
        megabytes=sum(sizes),
        largest_megabytes=max(sizes),
        most_readers=len(files) if _READ_WHOLE.issuperset(suffixes) else math.inf,
        in_lines=_IN_LINES.issuperset(suffixes),
        sha256={str(file): cache.of(file) for file in files} if cache else {},
        input=head if os.path.exists(head) and is_literal(head) and head == head.strip() else None,
    )


def _head(location: str) -> str:
    return str(Path(split_members(location)[0]).expanduser())


def content_digest(locations: Iterable[str], found: dict[str, Found]) -> str:
    """Of what is read from these locations, wherever the local files among them are kept.

    Names such as train.csv matter beside other files, so those below the common folder count.
    """
    own = {location: found[location].sha256 for location in locations}
    files = {file: os.path.abspath(file) for digests in own.values() for file in digests}
    common = os.path.commonpath(list(files.values())) if files else ""
    return digest(
        [
            [split_members(location)[1], [(files[f][len(common) :], d) for f, d in digests.items()]]
            if digests
            else location
            for location, digests in own.items()
        ]
    )
