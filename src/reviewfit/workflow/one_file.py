"""The study of one file of reviews, whose config is saved beside its results."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.files import write_text
from reviewfit.workflow.launch import run_study
from reviewfit.workflow.options import SnakemakeOptions
from reviewfit.workflow.ownership import is_ours, strangers
from reviewfit.workflow.recovery import claim
from reviewfit.workflow.starter import CONFIG, starter_config


def run_file(
    location: str, output: str, text: Sequence[str], label: str | None, options: SnakemakeOptions
) -> None:
    path = Path(output, CONFIG)
    config = starter_config(conceal(location), str(path), str(path.parent), text, label)
    study = replace(read_study(yaml.safe_load(config)), secrets=hidden_urls([location]))

    def save_config(_: object) -> None:
        if path.exists() and not _is_study(path) and not is_ours(path.parent):
            raise strangers([path])
        if options.runs_jobs:
            _write_config(path, config)

    run_study(study, options, save_config)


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
