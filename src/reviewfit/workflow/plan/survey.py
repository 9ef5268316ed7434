"""What the plan must know about the user's files: their sizes, hashes, folds and shards."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, get_args

from reviewfit.config import encoders
from reviewfit.config.choices import StopListName
from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import Dataset
from reviewfit.config.specs import Source
from reviewfit.config.theme_lists import AUTO, ThemeLists, is_edited, read_themes
from reviewfit.errors import UserError
from reviewfit.files import DigestCache
from reviewfit.paths import SAMPLE, is_literal, is_url, locate, split_members
from reviewfit.workflow.plan.nodes import digest

_COMPRESSED = {".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".xlsx", ".parquet"}
_READ_WHOLE = {*_COMPRESSED, ".csv", ".tsv", ".arrow", ".feather", ".tar"}
_JSON_LINES = {".jsonl", ".ndjson"}
_COMPRESSION_RATIO = 4  # typical for text
_ASSUMED_MEGABYTES = 2000  # of a URL or a generated file

FileHashes = dict[str, str]  # the SHA-256 of each file, by its path or URL
_ONE_SHARD_MEGABYTES = 40
_SHARD_PAIR_MEGABYTES = 1200  # shards come in pairs, so that two cores share even a small corpus
# Encoding is far slower than tokenising, so its shards are smaller.
_EMBED_SHARD_MEGABYTES, _EMBED_SHARD_REVIEWS, _MOST_EMBED_SHARDS = 10, 10_000, 200


@dataclass(frozen=True)
class LocationInfo:
    """What is known about one location: reviews, a table to join, a stop list, scores or themes."""

    megabytes: float = 1.0  # of text, roughly
    largest_megabytes: float = 1.0  # of one file
    most_readers: float = 1  # how many jobs can share the reading, judging by the suffixes
    can_be_cut: bool = False  # every file can be divided between any two lines
    sha256: FileHashes = field(default_factory=dict)
    # The file or folder to declare as a rule's input. It is None for a glob, and for a name that
    # Snakemake would change.
    input: str | None = None
    measured: bool = True  # False for a URL or a generated file, whose size is assumed
    unhashed: bool = False  # this run may still create or replace the file
    themes: ThemeLists | None = None  # the content of a file of themes


Survey = dict[str, LocationInfo]  # by location

_NOT_MEASURED = LocationInfo(_ASSUMED_MEGABYTES, _ASSUMED_MEGABYTES, math.inf, measured=False)


def stop_list_files(stopwords: str) -> list[str]:
    return [] if stopwords in get_args(StopListName) else [stopwords]


def encoder_files(encoder: str) -> list[str]:
    """Return the files of an encoder in a local folder. The rule `encoder` reports missing ones."""
    paths = (os.path.join(encoder, name) for name in encoders.FILES)
    return list(filter(os.path.isfile, paths)) if encoders.is_folder(encoder) else []


def theme_file(study: StudyConfig, dataset: str) -> str | None:
    """Return the file that lists a dataset's themes, or None if the config lists them."""
    themes = study.datasets[dataset].themes
    if themes == AUTO:
        return str(Path(study.output, "themes", f"{dataset}.yaml"))
    return os.path.expanduser(themes) if isinstance(themes, str) else None


def earlier_run_files(study: StudyConfig, dataset: str) -> list[str]:
    """Return the files that tell which reviews the run had that the key `since` names."""
    if not (since := study.datasets[dataset].since):
        return []
    folder = Path(since).expanduser()
    if folder.resolve() == Path(study.output).resolve():
        raise UserError(
            f"`since` names {since}, which this run would overwrite. Keep that folder, and choose "
            "another `output` (`-o` on the command line)."
        )
    files = sorted(folder.glob("themes/*-seen.arrow"))
    if not files:
        is_other = "is not the output folder of a run with themes"
        cause = is_other if folder.exists() else "does not exist"
        raise UserError(
            f"`since` names {since}, which {cause}. Run the earlier reviews with `--themes` and "
            "reviewfit 2.0 or later, and name that run's output folder."
        )
    # The dataset is named after its file, and so may have had another name.
    same = [file for file in files if file.name == f"{dataset}-seen.arrow"]
    return list(map(str, same or files))


def _theme_files(study: StudyConfig) -> list[str]:
    """Once the user has edited a draft, it is an input and is no longer generated."""
    files = ((theme_file(study, name), study.datasets[name].themes) for name in study.themed)
    return [file for file, themes in files if file and (themes != AUTO or is_edited(Path(file)))]


def locations_read(study: StudyConfig) -> list[str]:
    locations = [path for name in study.used_datasets for path in study.datasets[name].locations]
    locations += [path for point in study.points for path in stop_list_files(point.stopwords)]
    names = {point.encoder for point in study.points}
    names |= {study.datasets[name].theme_encoder for name in study.themed}
    locations += sorted(path for name in names for path in encoder_files(name))
    locations += [*(file.path for file in study.external_files), *_theme_files(study)]
    locations += [path for name in study.themed for path in earlier_run_files(study, name)]
    return list(dict.fromkeys(locations))


def late_locations(study: StudyConfig) -> list[str]:
    """Return the datasets' locations that a job must fetch or create before they can be hashed.

    Those are generated files, and URLs that no `sha256` pins.
    """
    locations: list[str] = []
    for dataset in (study.datasets[name] for name in study.used_datasets):
        locations += list(filter(is_url, dataset.locations))[len(dataset.sha256 or []) :]
        locations += dataset.path if dataset.generated else []
    return list(dict.fromkeys(locations))


def survey(
    study: StudyConfig, cache: DigestCache, late_hashes: Mapping[str, FileHashes], is_final: bool
) -> Survey:
    """Measure and hash every location that the study reads.

    `late_hashes` is the latest result of the rule `hash_data`. Unless it `is_final`, this run may
    still replace it.
    """
    infos = {path: LocationInfo(themes=read_themes(Path(path))) for path in _theme_files(study)}
    for scores in study.external_files:
        if scores.generated:
            infos[scores.path] = replace(_NOT_MEASURED, input=_path(scores.path), unhashed=True)
            continue
        try:
            locate(scores.path)
        except UserError as error:
            raise UserError(
                f"{error} `external` names it. To get the splits to score, run without it first."
            ) from None
    for location in late_locations(study):
        hashes = late_hashes.get(location, {})
        path = None if is_url(location) else _path(location)
        infos[location] = replace(_NOT_MEASURED, input=path, sha256=hashes, unhashed=not is_final)
    return {path: infos.get(path) or measure(path, cache) for path in locations_read(study)}


def measure(location: str, cache: DigestCache | None = None) -> LocationInfo:
    """Return the sizes of a location's files, and their hashes too if a cache is given."""
    if location == SAMPLE:
        return LocationInfo()
    if is_url(location):
        return _NOT_MEASURED
    files, path = locate(location), _path(location)
    suffixes = [file.suffix.lower() for file in files]
    sizes = [
        file.stat().st_size * (_COMPRESSION_RATIO if suffix in _COMPRESSED else 1) / 1e6
        for file, suffix in zip(files, suffixes, strict=True)
    ]
    return LocationInfo(
        megabytes=sum(sizes),
        largest_megabytes=max(sizes),
        most_readers=len(files) if _READ_WHOLE.issuperset(suffixes) else math.inf,
        can_be_cut=_JSON_LINES.issuperset(suffixes),
        sha256={str(file): cache.of(file) for file in files} if cache else {},
        input=path if os.path.exists(path) and is_literal(path) and path == path.strip() else None,
    )


def _path(location: str) -> str:
    """Return the location without the pattern for an archive's members."""
    return str(Path(split_members(location)[0]).expanduser())


def content_digest(locations: Iterable[str], infos: Survey) -> str:
    """Return a digest of what is read from the locations. Moving local files does not change it.

    A name such as train.csv matters among other files, so paths below the common folder count.
    """
    hashes = {location: infos[location].sha256 for location in locations}
    files = [file for by_file in hashes.values() for file in by_file if not is_url(file)]
    common = os.path.commonpath(list(map(os.path.abspath, files))) if files else ""

    def describe(location: str) -> object:
        by_file = hashes[location]
        if is_url(location) or not by_file:
            return [location, by_file]
        names = [os.path.abspath(file).removeprefix(common) for file in by_file]
        return [split_members(location)[1], names, list(by_file.values())]

    return digest(list(map(describe, hashes)))


def find_folds(
    study: StudyConfig,
    infos: Survey,
    cache: DigestCache,
    reader_version: str,
    read_folds: Callable[[Source], object],
) -> dict[str, list[str]]:
    """Return the names of the folds of each dataset whose `folds` is a column.

    The plan needs them, because each fold is a node. `read_folds` is called once for each content.
    """

    def folds_of(name: str) -> list[str]:
        dataset = study.datasets[name]
        locations, source = [infos[path] for path in dataset.locations], Source.of(dataset)
        if not all(info.measured for info in locations):
            raise UserError(
                f"`datasets.{name}.split.folds` names a column, which must be read before any job "
                "runs. That needs a saved file, not a URL or a `generated` one. Save the file "
                "first, or give `folds` a number."
            )
        key, stamp = f"folds {digest(source)}", digest([source, locations, reader_version])
        return list(json.loads(cache.get(key, stamp, lambda: json.dumps(read_folds(source)))))

    with_column = (name for name in study.used_datasets if study.datasets[name].split.fold_column)
    return {name: folds_of(name) for name in with_column}


@dataclass(frozen=True)
class Sharding:
    """How many jobs read a dataset, and into how many shards its rows are then divided.

    It depends on the files alone, so that a node has the same name on every machine.
    """

    megabytes: float
    shards: int
    readers: int
    reader_megabytes: float  # the most that one reader may get
    # If False, some file cannot be cut and goes whole to one reader. Each shard is then an equal
    # share of all readers' rows.
    shard_per_reader: bool

    @classmethod
    def of(cls, infos: Sequence[LocationInfo], requested_shards: int | None) -> Self:
        megabytes = sum(info.megabytes for info in infos)
        measured = sum(info.megabytes for info in infos if info.measured)
        pairs = math.ceil(measured / _SHARD_PAIR_MEGABYTES)
        shards = requested_shards or (2 * pairs if measured > _ONE_SHARD_MEGABYTES else 1)
        readers = int(min(shards, sum(info.most_readers for info in infos)))
        uncut = [info.largest_megabytes for info in infos if not info.can_be_cut]
        per_reader = min(megabytes, megabytes / readers + max(uncut, default=0))
        return cls(megabytes, shards, readers, per_reader, not uncut or shards == 1)


def embedding_shards(infos: Sequence[LocationInfo], keys: Dataset) -> tuple[int, float]:
    """Return the number of `embed` jobs for a dataset, and the megabytes of text for each."""
    measured = sum(info.megabytes for info in infos if info.measured)
    limits = [measured / _EMBED_SHARD_MEGABYTES, _MOST_EMBED_SHARDS]
    if isinstance(keys.sample, int):
        limits.append(keys.sample / _EMBED_SHARD_REVIEWS)
    shards = keys.shards or max(math.ceil(min(limits)), 1)
    return shards, measured / shards or _EMBED_SHARD_MEGABYTES
