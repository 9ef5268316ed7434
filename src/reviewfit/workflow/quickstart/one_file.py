"""Running the default study on a file of reviews. Its config is saved beside its results."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import yaml

from reviewfit.config.encoders import is_folder
from reviewfit.config.grid import read_study
from reviewfit.config.theme_lists import AUTO
from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.files import write_text
from reviewfit.paths import SAMPLE, is_url
from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.engine.launch import run_study
from reviewfit.workflow.engine.workers import WORKERS, compile_missing_kernels
from reviewfit.workflow.folder.ownership import foreign_files_error, is_results_folder, locked
from reviewfit.workflow.folder.paths import CONFIG
from reviewfit.workflow.plan.survey import measure

_DESCRIBED_FIRST_MEGABYTES = 30  # a larger dataset is described only after its `split` job


def run_file(
    invocation: Invocation,
    locations: Sequence[str],
    output: str,
    keys: Mapping[str, object],
    encoder: str | None,
) -> None:
    """Run the study. `keys` are the dataset keys that the user gave, and `encoder` the option."""

    def from_here(location: str) -> str:
        """Return a path that is still valid after Snakemake has moved to its `--directory`."""
        if not invocation.directory or is_url(location) or location == SAMPLE:
            return location
        return os.path.join(os.getcwd(), os.path.expanduser(location))

    path = Path(from_here(os.path.join(invocation.directory, os.path.expanduser(output))), CONFIG)
    locations, keys = list(map(from_here, locations)), dict(keys)
    sources = list(locations)
    if isinstance(join := keys.get("join"), dict):
        sources.append(from_here(join["path"]))
        keys["join"] = {**join, "path": conceal(sources[-1])}
    if isinstance(themes := keys.get("themes"), str) and themes != AUTO:
        keys["themes"] = from_here(themes)
    if isinstance(since := keys.get("since"), str):
        keys["since"] = from_here(since)
    if encoder and is_folder(os.path.expanduser(encoder)):
        encoder = from_here(encoder)
    is_small = sum(measure(location).megabytes for location in sources) < _DESCRIBED_FIRST_MEGABYTES
    describe = None
    if is_small and invocation.describes_on and not any("data=" in w for w in invocation.words):
        describe = partial(print, file=getattr(sys, invocation.describes_on), flush=True)
        invocation.describes_on = None
    if invocation.runs_jobs:
        compile_missing_kernels(invocation.cores)
    arguments: list[object] = [list(map(conceal, locations)), str(path), str(path.parent), keys]
    arguments += [encoder, invocation.runs_jobs, False]
    function = f"{__package__}.starter:starter_config"
    config = str(WORKERS.call(function, *arguments, progress=describe))

    def save_config() -> None:
        if path.exists() and not _is_study_config(path) and not is_results_folder(path.parent):
            raise foreign_files_error([path])
        if invocation.runs_jobs:
            _write_config(path, config)

    invocation.on_planned = save_config
    invocation.secrets |= hidden_urls(sources)
    run_study(invocation, read_study(yaml.safe_load(config)))


def _is_study_config(path: Path) -> bool:
    try:
        return {"datasets", "experiments"} <= read_config(path).keys()
    except UserError:
        return False


def _write_config(path: Path, config: str) -> None:
    """Write the config. An earlier one that differs is renamed, because it may contain edits."""
    with locked(path.parent):
        if path.exists() and path.read_bytes() != config.encode():
            names = (path.with_suffix(f".{number}.yaml") for number in range(1, sys.maxsize))
            kept = path.rename(next(name for name in names if not name.exists()))
            print(f"The earlier {path} is now {kept}.", file=sys.stderr)
        write_text(path, config)
    print(f"The study's config is {path}.", file=sys.stderr)
