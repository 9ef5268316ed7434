"""`reviewfit run`: the workflow on all cores, with a line for each step."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from reviewfit.cli.init import CONFIG, add_column_arguments
from reviewfit.errors import UserError
from reviewfit.files import write_text
from reviewfit.plan.recovery import claim
from reviewfit.plan.resources import cores
from reviewfit.plan.rules import REPAIR, shipped
from reviewfit.plan.starter import starter_config
from reviewfit.plan.yaml_file import read_config

PASSES_OPTIONS_ON = True
_OUTPUT = "results"
_STARTED = re.compile(r"Job (\d+): (.*?)(?:-[0-9a-f]{12})?$")
_FINISHED = re.compile(r"Finished jobid: (\d+)")
_COUNTED = re.compile(r"(\d+) of (\d+) steps")
_PROGRESS = re.compile(r"  \S.*: .* \(\d+ s\)$")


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
    options = list(arguments.options)
    place = options.pop(0) if options and not options[0].startswith("-") else None
    if place and arguments.configfile:
        raise UserError(
            "Give a file of reviews or `--configfile`, not both. To run a config on other data, "
            "add `--config data=PATH`."
        )
    if place and place.lower().endswith((".yaml", ".yml")):
        raise UserError(f"{place} looks like a config. Run it with `--configfile {place}`.")
    if place and {"-n", "--dry-run", "--dryrun"} & {*options}:
        with tempfile.TemporaryDirectory() as scratch:  # a dry run leaves a saved config alone
            Path(scratch, CONFIG).write_text(_starter(place, arguments)[1], encoding="utf-8")
            return _snakemake(Path(scratch, CONFIG), options)
    if place:
        return _snakemake(_write_config(*_starter(place, arguments)), options)
    if arguments.text or arguments.label or arguments.output:
        raise UserError(
            "`--text`, `--label` and `--output` go with FILE. A config has its own keys."
        )
    if options and not arguments.configfile:
        raise UserError("Put FILE before Snakemake's options, or name a study with `--configfile`.")
    config, saved = Path(arguments.configfile or CONFIG), Path(_OUTPUT, CONFIG)
    if not config.is_file():
        cure = (
            f"use `--configfile {saved}`" if saved.is_file() else "write one with `reviewfit init`"
        )
        raise UserError(f"There is no config at {config}. Name a file of reviews, or {cure}.")
    return _snakemake(config, options)


def _starter(place: str, arguments: argparse.Namespace) -> tuple[Path, str]:
    """Where the config for a file of reviews belongs, and its text."""
    path = Path(arguments.output or _OUTPUT, CONFIG)
    return path, starter_config(place, str(path), str(path.parent), arguments.text, arguments.label)


def _write_config(path: Path, config: str) -> Path:
    """Save the config beside the results. One that differs is kept, as it may hold edits."""
    with claim(path.parent):
        if path.exists() and path.read_text(encoding="utf-8") != config:
            names = (path.with_suffix(f".{number}.yaml") for number in range(1, sys.maxsize))
            kept = path.rename(next(name for name in names if not name.exists()))
            print(f"The earlier {path} is now {kept}.", file=sys.stderr)
        write_text(path, config)
    print(f"The study's config is {path}.", file=sys.stderr)
    return path


def _snakemake(config: Path, options: list[str]) -> int:
    read_config(config)  # Snakemake's own complaint about bad YAML is a traceback
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(shipped("Snakefile"))]
    command += ["--configfile", str(config)]
    if not any(re.match(r"-[jc]|--jobs|--cores|--(workflow-)?profile", word) for word in options):
        command += ["--cores", str(cores())]
    # The Snakefile's own lock keeps other runs out, and does not outlive a killed one.
    command += ["--nolock", "--rerun-incomplete", *options]
    environment = {**os.environ, REPAIR: "1"}
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as run:
        assert run.stderr is not None
        explained, log = _follow(run.stderr)
    if not explained and (run.returncode or not any(map(_COUNTED.match, log))):
        sys.stderr.writelines(log)
    return run.returncode


def _follow(lines: Iterable[str]) -> tuple[bool, deque[str]]:
    """Show progress and errors. Returns whether the outcome was shown, and the log's end."""
    titles, finished = {}, deque[str]()
    errors: dict[str, None] = {}
    log: deque[str] = deque(maxlen=80)
    idle = False
    for line in lines:
        log.append(line)
        if started := _STARTED.match(line):
            titles[started[1]] = started[2]
        elif ended := _FINISHED.match(line):
            finished.append(titles.get(ended[1], ""))
        elif (steps := _COUNTED.match(line)) and finished and (title := finished.popleft()):
            print(f"[{steps[1]:>{len(steps[2])}}/{steps[2]}] {title}", file=sys.stderr)
        elif _PROGRESS.match(line):
            sys.stderr.write(line)
        elif line.startswith("Error: "):
            errors[line] = None
        elif "__main__.py: error: " in line:  # without the pages of usage before it
            errors[f"Error: Snakemake says: {line.partition(': error: ')[2]}"] = None
        idle |= line.startswith("Nothing to be done")
    if idle:
        print("Everything is up to date.")
    sys.stderr.writelines(errors)
    return idle or bool(errors), log
