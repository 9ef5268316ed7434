"""What the plan must know of the user's files: that they exist, and their sizes and times."""

from dataclasses import dataclass, field

from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import Dataset
from reviewfit.paths import SAMPLE, is_url, locate
from reviewfit.text.stopwords import STOP_LISTS
from reviewfit.workflow.nodes import digest

_PACKED = {".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".xlsx", ".parquet"}
_PACKING = 4  # the usual ratio of text to its compressed form
_DOWNLOAD_MEGABYTES = 2000  # assumed: a download's size is not known when the DAG is built
_MOST_WATCHED = 100


@dataclass(frozen=True)
class Found:
    stamp: str = ""
    watched: list[str] = field(default_factory=list)  # to be Snakemake's inputs
    megabytes: float = 1.0  # of text, roughly
    plain_megabytes: float = 0.0  # in files that can be cut into shards


def places_of(dataset: Dataset) -> list[str]:
    return [*dataset.path, *([dataset.join.path] if dataset.join else [])]


def stop_file(stopwords: str) -> list[str]:
    return [] if stopwords in ("none", *STOP_LISTS) else [stopwords]


def places_read(study: StudyConfig) -> list[str]:
    places: dict[str, None] = {}
    for experiment in study.experiments.values():
        used = [point.dataset for point in experiment.points] + (experiment.options.test_on or [])
        places |= {place: None for name in used for place in places_of(study.datasets[name])}
        places |= {place: None for p in experiment.points for place in stop_file(p.stopwords)}
    return list(places)


def survey(study: StudyConfig) -> dict[str, Found]:
    """Look once at every place that the study's experiments read."""
    return {place: look(place) for place in places_read(study)}


def look(place: str) -> Found:
    if place == SAMPLE:
        return Found()
    if is_url(place):
        return Found(megabytes=_DOWNLOAD_MEGABYTES)
    files = {file: file.stat() for file in locate(place)}
    stamp = digest([(str(file), stat.st_size, stat.st_mtime_ns) for file, stat in files.items()])
    packed = sum(stat.st_size for file, stat in files.items() if file.suffix.lower() in _PACKED)
    plain = sum(stat.st_size for stat in files.values()) - packed
    # Snakemake would read braces as wildcards. The stamp covers every file all the same.
    watched = [str(file) for file in files if not {"{", "}"} & set(str(file))]
    return Found(stamp, watched[:_MOST_WATCHED], (plain + _PACKING * packed) / 1e6, plain / 1e6)
