"""Running Snakemake in this process, with reviewfit's progress, errors and signal handling."""

import asyncio
import json
import logging
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from snakemake.api import SnakemakeApi
from snakemake.exceptions import MissingRuleException
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings
from snakemake_interface_logger_plugins.common import LogEvent

from reviewfit import SNAKEFILE
from reviewfit.config.grid import StudyConfig
from reviewfit.config.yaml_file import read_config
from reviewfit.credentials import conceal, hidden_urls
from reviewfit.errors import UserError, suggestion
from reviewfit.progress import Stream
from reviewfit.workflow.engine import logger_plugin
from reviewfit.workflow.engine.context import RunContext, using_context
from reviewfit.workflow.engine.failures import system_error
from reviewfit.workflow.engine.internals import config_entries, parse_options, run_snakemake
from reviewfit.workflow.engine.workers import WORKERS
from reviewfit.workflow.folder.paths import Plan
from reviewfit.workflow.plan.machine import cores
from reviewfit.workflow.plan.table import STAGES

# Snakemake runs no job under an option whose name starts with one of these.
_JOBLESS = (
    *("list_", "lint", "print_compilation", "summary", "detailed_summary", "archive", "unlock"),
    *("dag", "d3dag", "rulegraph", "filegraph", "containerize", "generate_unit_tests", "delete_"),
    *("cleanup_metadata", "cleanup_shadow", "container_cleanup", "conda_cleanup_envs"),
    "conda_create_envs_only",
)
_TRIES_TO_INTERRUPT, _SECONDS_BETWEEN_TRIES = 200, 0.005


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


class ErrorLog(logging.Filter):
    """Collects errors. As a log filter, it runs while their exceptions are still being handled."""

    def __init__(self) -> None:
        super().__init__()
        self._explanations: list[str] = []
        self._failed_rules: list[str] = []
        self._messages: list[str] = []  # Snakemake's own
        self._rule_is_missing = False

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        if "user_error" in fields:
            self._explanations.append(fields["user_error"])
        elif fields.get("event") == LogEvent.JOB_ERROR:
            self._failed_rules.append(fields["rule_name"])
        elif record.levelno >= logging.ERROR:
            self.add(record.getMessage(), sys.exception())
        return True

    def add(self, message: str, error: BaseException | None) -> None:
        self._messages.append(message)
        for cause in _causes(error):
            if isinstance(cause, UserError):
                self._explanations.append(str(cause))
                return
            if isinstance(cause, OSError) and (explanation := system_error(cause)):
                self._explanations.append(explanation)
                return
            self._rule_is_missing |= isinstance(cause, MissingRuleException)

    def explain(self, plan: Plan | None, targets: list[str]) -> str:
        """Return the message. `targets` are the rules and files that the command named."""
        if self._explanations:
            return "\nError: ".join(dict.fromkeys(self._explanations))
        known = ["all", *STAGES, *(plan.files if plan else [])]
        if self._rule_is_missing and (unknown := [t for t in targets if t not in known]):
            return f"`{unknown[0]}` is neither a rule nor a file of this study." + (
                suggestion(unknown[0], known) or " `--list-rules` and `--summary` show those."
            )
        first_error = self._messages[0].strip() if self._messages else "nothing"
        if self._failed_rules:
            return (
                f"A job of the rule `{self._failed_rules[0]}` ended without saying why. On a "
                "cluster that is most often its limit of memory or time: raise it with "
                f"`--set-resources`. The whole log is under .snakemake/log. "
                f"Snakemake says: {first_error}"
            )
        return f"Snakemake says: {first_error}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        if isinstance(error, BaseExceptionGroup):
            yield from _causes(error.exceptions[0])
        error = error.__cause__ or error.__context__


def run_configfile(
    config: Path, options: SnakemakeOptions, on_planned: Callable[[Plan], None] = lambda _: None
) -> None:
    """Run a study, or raise a UserError. SIGINT and SIGTERM raise KeyboardInterrupt."""
    read_config(config)  # Snakemake's own error for invalid YAML does not name the line
    words = ["--snakefile", SNAKEFILE, "--configfile", str(config)]
    if not options.sets_cores:
        words += ["--cores", str(cores())]
    # Snakemake's lock would outlive a killed run. The Snakefile locks the output folder instead.
    words += ["--scheduler", "greedy", "--nolock", "--rerun-incomplete"]
    words += options.words
    errors, started, succeeded = ErrorLog(), False, False

    def on_start() -> None:
        nonlocal started
        started = True
        # Snakemake has just set a handler of its own, which would wait for the running jobs.
        signal.signal(signal.SIGTERM, _interrupt)

    full_log = options.verbose or not options.runs_jobs
    context = RunContext(options.secrets, on_planned, on_start, full_log, options.describes_on)
    with using_context(context), _as_snakemake(words, errors):
        try:
            succeeded = run_snakemake(words, logger_plugin)
        except Exception as error:
            errors.add(str(error), error)
        if WORKERS.stopped:
            raise KeyboardInterrupt
    if not succeeded:
        raise UserError(errors.explain(context.plan, [*options.targets, *options.named]))
    if not started and not full_log:
        print("Everything is up to date.")


def run_study(
    study: StudyConfig,
    options: SnakemakeOptions,
    on_planned: Callable[[Plan], None] = lambda _: None,
) -> None:
    """Run a study through a temporary config file, placed where cluster jobs can read it."""
    with ExitStack() as stack:
        try:
            records = Path(options.directory, ".snakemake")
            records.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=records))
            config = Path(folder, "config.json").resolve()
            config.write_text(json.dumps(study.resolved(), ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            raise UserError(system_error(error) or str(error)) from None
        options = replace(options, secrets=options.secrets | study.secrets)
        run_configfile(config, options, on_planned)


def load_plan(study: StudyConfig) -> Plan:
    """Return the study's nodes and paths, by reading the Snakefile without running a job."""
    context = RunContext()
    quiet = OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)
    with using_context(context), SnakemakeApi(quiet) as api:
        try:
            api.workflow(
                ResourceSettings(cores=1),
                config_settings=ConfigSettings(config=study.resolved(), config_args=[]),
                snakefile=Path(SNAKEFILE),
            ).dag()
        except Exception as error:
            errors = ErrorLog()
            errors.add(str(error), error)
            raise UserError(errors.explain(None, [])) from None
    assert context.plan is not None
    return context.plan


def _interrupt(*_: object, tries: int = _TRIES_TO_INTERRUPT) -> None:
    """Stop the jobs. Delay the KeyboardInterrupt while it could hang Snakemake's event loop."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    WORKERS.stop()
    if not tries or not _in_event_loop():
        raise KeyboardInterrupt
    signal.signal(signal.SIGALRM, partial(_interrupt, tries=tries - 1))
    signal.setitimer(signal.ITIMER_REAL, _SECONDS_BETWEEN_TRIES)


def _in_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


@contextmanager
def _as_snakemake(words: list[str], errors: ErrorLog) -> Iterator[None]:
    """Set up this process for Snakemake, and restore everything afterwards."""
    handlers = {kind: signal.signal(kind, _interrupt) for kind in (signal.SIGINT, signal.SIGTERM)}
    handlers[signal.SIGALRM] = signal.getsignal(signal.SIGALRM)
    argv, sys.argv = sys.argv, ["snakemake", *words]  # it logs them, and ours may have a password
    # On a full disk, logging would print a traceback for each line that it cannot write.
    raises, logging.raiseExceptions = logging.raiseExceptions, False
    logger.addFilter(errors)
    try:
        yield
    finally:
        if WORKERS.stopped:
            signal.setitimer(signal.ITIMER_REAL, 0)
        logger.removeFilter(errors)
        sys.argv, logging.raiseExceptions, WORKERS.stopped = argv, raises, False
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
