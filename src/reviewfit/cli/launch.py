"""Starting Snakemake, and showing a line for each step in place of its log."""

import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import entrust
from reviewfit.errors import UserError
from reviewfit.workflow.resources import cores
from reviewfit.workflow.rules import REPAIR, shipped

_STARTED = re.compile(r"Job (\d+): (.*?)(?:-[0-9a-f]{12})?$")
_FINISHED = re.compile(r"Finished jobid: (\d+)")
_COUNTED = re.compile(r"(\d+) of (\d+) steps")
_PROGRESS = re.compile(r"  \S.*: .* \(\d+ s\)$")
# Snakemake's options under which it runs no job, by the beginnings of their names.
_JOBLESS = (
    *("list_", "lint", "print_compilation", "summary", "detailed_summary", "archive"),
    *("dag", "d3dag", "rulegraph", "filegraph", "containerize", "generate_unit_tests", "unlock"),
)


@dataclass(frozen=True)
class SnakemakeOptions:
    words: list[str]
    dry_run: bool = False
    jobless: bool = False
    has_targets: bool = False
    sets_cores: bool = False


def snakemake_options(words: list[str]) -> SnakemakeOptions:
    """Snakemake's own parser knows every spelling, such as `-np` and `--dry`."""
    if not words:
        return SnakemakeOptions([])
    from snakemake.cli import get_argument_parser  # late: it takes a second to load

    def refuse(message: str) -> NoReturn:  # without the pages of usage
        raise UserError(f"Snakemake says: {message}")

    parser = get_argument_parser()
    parser.error = refuse
    given = parser.parse_args(words)
    jobless = any(value for name, value in vars(given).items() if name.startswith(_JOBLESS))
    reports = given.report and not given.report_after_run
    dry_run = given.dryrun or given.executor == "dryrun"
    # Snakemake logs its command line, so a URL's password must not be on it.
    words = [re.sub("(?<=data=).+", lambda url: entrust(url[0]), word) for word in words]
    return SnakemakeOptions(
        [*words, "--dry-run"] if dry_run else words,
        dry_run,
        jobless=bool(jobless or reports),
        has_targets=bool(given.targets),
        sets_cores=any((given.cores, given.jobs, given.profile, given.workflow_profile)),
    )


def run_snakemake(config: Path, options: SnakemakeOptions) -> int:
    read_config(config)  # Snakemake's own complaint about bad YAML is a traceback
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(shipped("Snakefile"))]
    command += ["--configfile", str(config)]
    if not options.sets_cores:
        command += ["--cores", str(cores())]
    # The Snakefile's own lock keeps other runs out, and does not outlive a killed one.
    command += ["--nolock", "--rerun-incomplete", *options.words]
    environment = {**os.environ, REPAIR: "" if options.jobless else "1"}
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
        idle |= line.startswith("Nothing to be done")
    if idle:
        print("Everything is up to date.")
    sys.stderr.writelines(errors)
    return idle or bool(errors), log
