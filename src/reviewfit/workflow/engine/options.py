"""The words of a command line that go to Snakemake, and what they ask of it."""

from dataclasses import dataclass, field

from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError
from reviewfit.progress import Stream
from reviewfit.workflow.engine.internals import config_entries, parse_options

# Snakemake runs no job under an option whose name starts with one of these.
_JOBLESS = (
    *("list_", "lint", "print_compilation", "summary", "detailed_summary", "archive", "unlock"),
    *("dag", "d3dag", "rulegraph", "filegraph", "containerize", "generate_unit_tests", "delete_"),
    *("cleanup_metadata", "cleanup_shadow", "container_cleanup", "conda_cleanup_envs"),
    "conda_create_envs_only",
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
    directory: str = ""  # the working folder, if it is not the current one
    describes_on: Stream | None = "stdout"  # where to print how each dataset was read
    secrets: dict[str, str] = field(default_factory=dict, repr=False)


def snakemake_options(words: list[str]) -> SnakemakeOptions:
    parsed = parse_options(words)
    if parsed.cores is not None and parsed.cores < 1:  # Snakemake would wait forever
        raise UserError(f"`cores` is {parsed.cores}, but it must be 1 or more.")
    jobless = any(value for name, value in vars(parsed).items() if name.startswith(_JOBLESS))
    reports = parsed.report and not parsed.report_after_run
    dry_run = parsed.dryrun or parsed.executor == "dryrun"
    # Snakemake logs its command line, so that must not contain a password.
    data = config_entries(parsed.config).get("data")
    words = [word.replace(data, conceal(data)) for word in words] if data else words
    return SnakemakeOptions(
        words=[*words, "--dry-run"] if dry_run else words,
        runs_jobs=not (dry_run or jobless or reports),
        verbose=parsed.verbose,
        targets=list(parsed.targets),
        named=[*(parsed.until or []), *(parsed.forcerun or []), *(parsed.omit_from or [])],
        describes_on="stderr" if jobless else "stdout",
        sets_cores=any((parsed.cores, parsed.jobs, parsed.profile, parsed.workflow_profile)),
        cores=parsed.cores or parsed.jobs,
        directory=str(parsed.directory or ""),
        secrets=hidden_urls([data] if data else []),
    )
