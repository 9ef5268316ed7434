"""The study of one file of reviews, whose config is saved beside its results."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import yaml

from reviewfit.config.grid import StudyConfig, read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.files import write_text
from reviewfit.workflow.first_run import compile_missing
from reviewfit.workflow.glance import opening
from reviewfit.workflow.launch import run_study
from reviewfit.workflow.options import SnakemakeOptions
from reviewfit.workflow.ownership import is_ours, strangers
from reviewfit.workflow.pool import POOL
from reviewfit.workflow.recovery import claim
from reviewfit.workflow.starter import CONFIG, starter_config
from reviewfit.workflow.survey import look

_READ_TWICE_MEGABYTES = 30  # a larger dataset is described once its `split` job has run


def run_file(
    locations: Sequence[str], output: str, keys: Mapping[str, object], options: SnakemakeOptions
) -> None:
    """`keys` are the dataset keys that the user gave."""
    path, urls = Path(output, CONFIG), list(locations)
    if isinstance(join := keys.get("join"), dict):
        urls.append(join["path"])
        keys = {**keys, "join": {**join, "path": conceal(join["path"])}}
    concealed = list(map(conceal, locations))
    small = sum(look(location).megabytes for location in urls) < _READ_TWICE_MEGABYTES
    if options.runs_jobs:
        compile_missing(options.cores)
    config = POOL.call(starter_config, concealed, str(path), str(path.parent), keys)
    study = replace(read_study(yaml.safe_load(config)), secrets=hidden_urls(urls))
    if small and options.describes_on and not any("data=" in word for word in options.words):
        _describe(study, getattr(sys, options.describes_on))
        options = replace(options, describes_on=None)

    def save_config(_: object) -> None:
        if path.exists() and not _is_study(path) and not is_ours(path.parent):
            raise strangers([path])
        if options.runs_jobs:
            _write_config(path, config)

    run_study(study, options, save_config)


def _describe(study: StudyConfig, stream: TextIO) -> None:
    """Say how the file is read, and stop here if a job would."""
    text, stop = POOL.call(opening, *next(iter(study.datasets.items())))
    print(text, file=stream, flush=True)
    if stop:
        raise UserError(stop)


def _is_study(path: Path) -> bool:
    try:
        return {"datasets", "experiments"} <= read_config(path).keys()
    except UserError:
        return False


def _write_config(path: Path, config: str) -> None:
    """One that differs is kept, as it may hold edits."""
    with claim(path.parent):
        if path.exists() and path.read_bytes() != config.encode():
            names = (path.with_suffix(f".{number}.yaml") for number in range(1, sys.maxsize))
            kept = path.rename(next(name for name in names if not name.exists()))
            print(f"The earlier {path} is now {kept}.", file=sys.stderr)
        write_text(path, config)
    print(f"The study's config is {path}.", file=sys.stderr)
