"""The words of a command line that go to Snakemake, and what they ask of it."""

from dataclasses import dataclass, field
from typing import NoReturn

from snakemake.cli import get_argument_parser
from snakemake.common import parse_key_value_arg

from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.progress import Stream

# Snakemake's options under which it runs no job, by the beginnings of their names.
_JOBLESS = (
    *("list_", "lint", "print_compilation", "summary", "detailed_summary", "archive"),
    *("dag", "d3dag", "rulegraph", "filegraph", "containerize", "generate_unit_tests", "unlock"),
)


@dataclass(frozen=True)
class SnakemakeOptions:
    words: list[str] = field(default_factory=list)
    runs_jobs: bool = True
    verbose: bool = False
    targets: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)  # rules and files after options such as --until
    sets_cores: bool = False
    cores: int | None = None  # if given as a number
    describes_on: Stream | None = "stdout"  # where it prints how each dataset was read
    secrets: dict[str, str] = field(default_factory=dict, repr=False)


def snakemake_options(words: list[str]) -> SnakemakeOptions:
    """Snakemake's own parser knows every spelling, such as `-np` and `--dry`."""

    def refuse(message: str) -> NoReturn:  # without the pages of usage
        raise UserError(f"Snakemake says: {message}")

    parser = get_argument_parser()
    parser.error = refuse
    given = parser.parse_args(words)
    if given.cores is not None and given.cores < 1:  # Snakemake would wait for ever
        raise UserError(f"`cores` is {given.cores}, but it must be 1 or more.")
    jobless = any(value for name, value in vars(given).items() if name.startswith(_JOBLESS))
    reports = given.report and not given.report_after_run
    dry_run = given.dryrun or given.executor == "dryrun"
    # Snakemake logs its command line, so a password must not be on it.
    entries = (entry for entry in given.config or [] if entry.startswith("data="))
    data = [parse_key_value_arg(entry, errmsg="")[1] for entry in entries]
    for path in data:
        words = [word.replace(path, conceal(path)) for word in words]
    return SnakemakeOptions(
        words=[*words, "--dry-run"] if dry_run else words,
        runs_jobs=not (dry_run or jobless or reports),
        verbose=given.verbose,
        targets=list(given.targets),
        named=[*(given.until or []), *(given.forcerun or []), *(given.omit_from or [])],
        describes_on="stderr" if jobless else "stdout",
        sets_cores=any((given.cores, given.jobs, given.profile, given.workflow_profile)),
        cores=given.cores or given.jobs,
        secrets=hidden_urls(data),
    )
