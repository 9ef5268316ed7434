"""`reviewfit run`: the workflow on all cores, with a line for each step."""

import argparse
import sys
import tempfile
from pathlib import Path

import yaml

from reviewfit.cli.init import CONFIG, add_column_arguments
from reviewfit.cli.launch import SnakemakeOptions, run_snakemake, snakemake_options
from reviewfit.config.grid import read_study
from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import entrust
from reviewfit.errors import UserError
from reviewfit.files import write_text
from reviewfit.workflow.dag import build_dag
from reviewfit.workflow.ownership import is_ours, refuse_harm, strangers
from reviewfit.workflow.recovery import claim
from reviewfit.workflow.starter import starter_config
from reviewfit.workflow.survey import survey

PASSES_OPTIONS_ON = True
_OUTPUT = "results"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "reviewfit run (FILE | --configfile F) [options] [Snakemake's options]"
    parser.epilog = (
        "FILE is a file, folder, glob, archive or URL of reviews, and comes first. Any other "
        "option, such as -n or --config data=PATH, goes to Snakemake."
    )
    parser.add_argument("--configfile", metavar="F", help=f"a study; default: ./{CONFIG}")
    parser.add_argument("-o", "--output", metavar="FOLDER", help=f"for FILE; default: {_OUTPUT}")
    add_column_arguments(parser)


def main(arguments: argparse.Namespace) -> int:
    words = list(arguments.options)
    location = words.pop(0) if words and not words[0].startswith("-") else None
    if location and arguments.configfile:
        raise UserError(
            "Give a file of reviews or `--configfile`, not both. To run a config on other data, "
            "add `--config data=PATH`."
        )
    options = snakemake_options(words)
    if location:
        return _run_file(location, arguments, options)
    if options.has_targets and not arguments.configfile:
        raise UserError("Put FILE before Snakemake's options, or name a study with `--configfile`.")
    if arguments.text or arguments.label or arguments.output:
        raise UserError(
            "`--text`, `--label` and `--output` go with FILE. A config has its own keys."
        )
    config, saved = Path(arguments.configfile or CONFIG), Path(_OUTPUT, CONFIG)
    if not config.is_file():
        cure = (
            f"use `--configfile {saved}`" if saved.is_file() else "write one with `reviewfit init`"
        )
        raise UserError(f"There is no config at {config}. Name a file of reviews, or {cure}.")
    return run_snakemake(config, options)


def _run_file(location: str, arguments: argparse.Namespace, options: SnakemakeOptions) -> int:
    if location.lower().endswith((".yaml", ".yml")):
        raise UserError(f"{location} looks like a config. Run it with `--configfile {location}`.")
    path = Path(arguments.output or _OUTPUT, CONFIG)
    columns = arguments.text, arguments.label
    config = starter_config(entrust(location), str(path), str(path.parent), *columns)
    study = read_study(yaml.safe_load(config))
    refuse_harm(study, build_dag(study, survey(study)).values())  # before the config is saved
    if path.exists() and not _is_study(path) and not is_ours(path.parent):
        raise strangers([path])
    if options.dry_run or options.jobless:
        with tempfile.TemporaryDirectory() as scratch:  # these leave a saved config alone
            Path(scratch, CONFIG).write_text(config, encoding="utf-8")
            return run_snakemake(Path(scratch, CONFIG), options)
    return run_snakemake(_write_config(path, config), options)


def _is_study(path: Path) -> bool:
    try:
        return {"datasets", "experiments"} <= read_config(path).keys()
    except UserError:
        return False


def _write_config(path: Path, config: str) -> Path:
    """Save the config beside the results. One that differs is kept, as it may hold edits."""
    with claim(path.parent):
        if path.exists() and path.read_bytes() != config.encode():
            names = (path.with_suffix(f".{number}.yaml") for number in range(1, sys.maxsize))
            kept = path.rename(next(name for name in names if not name.exists()))
            print(f"The earlier {path} is now {kept}.", file=sys.stderr)
        write_text(path, config)
    print(f"The study's config is {path}.", file=sys.stderr)
    return path
