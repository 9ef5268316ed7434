"""Running Snakemake in this process, with reviewfit's progress, errors and signal handling."""

import asyncio
import json
import logging
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
from reviewfit.workflow.engine import logger_plugin
from reviewfit.workflow.engine.failures import system_error
from reviewfit.workflow.engine.internals import config_entries, parse_options, run_snakemake
from reviewfit.workflow.engine.invocation import Invocation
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


def parse_invocation(words: list[str]) -> Invocation:
    parsed = parse_options(words)
    if parsed.cores is not None and parsed.cores < 1:  # Snakemake would wait forever
        raise UserError(f"`cores` is {parsed.cores}, but it must be 1 or more.")
    jobless = any(value for name, value in vars(parsed).items() if name.startswith(_JOBLESS))
    reports = parsed.report and not parsed.report_after_run
    dry_run = parsed.dryrun or parsed.executor == "dryrun"
    # Snakemake logs its command line, so that must not contain a password.
    data = config_entries(parsed.config).get("data")
    words = [word.replace(data, conceal(data)) for word in words] if data else words
    if not any((parsed.cores, parsed.jobs, parsed.profile, parsed.workflow_profile)):
        words = ["--cores", str(cores()), *words]
    runs_jobs = not (dry_run or jobless or reports)
    return Invocation(
        words=[*words, "--dry-run"] if dry_run else words,
        runs_jobs=runs_jobs,
        full_log=parsed.verbose or not runs_jobs,
        targets=list(parsed.targets),
        named=[*(parsed.until or []), *(parsed.forcerun or []), *(parsed.omit_from or [])],
        describes_on="stderr" if jobless else "stdout",
        cores=parsed.cores or parsed.jobs,
        directory=str(parsed.directory or ""),
        secrets=hidden_urls([data] if data else []),
    )


def run_configfile(invocation: Invocation, config: Path) -> None:
    """Run a study, or raise a UserError. SIGINT and SIGTERM raise KeyboardInterrupt."""
    read_config(config)  # Snakemake's own error for invalid YAML does not name the line
    words = ["--snakefile", SNAKEFILE, "--configfile", str(config)]
    # Snakemake's lock would outlive a killed run. The Snakefile locks the output folder instead.
    words += ["--scheduler", "greedy", "--nolock", "--rerun-incomplete", *invocation.words]
    started = False

    def on_start() -> None:
        nonlocal started
        started = True
        # Snakemake has just set a handler of its own, which would wait for the running jobs.
        signal.signal(signal.SIGTERM, _interrupt)

    invocation.on_start = on_start
    with _as_snakemake(invocation, words) as error_records:
        succeeded = run_snakemake(words, logger_plugin)
    if not succeeded:
        explanations = "\nError: ".join(dict.fromkeys(invocation.errors))
        raise UserError(explanations or _quote_snakemake(error_records))
    if not started and not invocation.full_log:
        print("Everything is up to date.")


def run_study(invocation: Invocation, study: StudyConfig) -> None:
    """Run a study through a temporary config file, placed where cluster jobs can read it."""
    invocation.secrets |= study.secrets
    records = Path(invocation.directory, ".snakemake")
    try:
        records.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=records) as folder:
            config = Path(folder, "config.json").resolve()
            config.write_text(json.dumps(study.resolved(), ensure_ascii=False), encoding="utf-8")
            run_configfile(invocation, config)
    except OSError as error:
        raise UserError(system_error(error) or str(error)) from None


def load_plan(study: StudyConfig) -> Plan:
    """Return the study's nodes and paths, by reading the Snakefile without running a job."""
    invocation = Invocation()
    quiet = OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)
    settings = ConfigSettings(config=study.resolved(), config_args=[])
    with _as_snakemake(invocation, []), SnakemakeApi(quiet) as api:
        api.workflow(ResourceSettings(cores=1), settings, snakefile=Path(SNAKEFILE)).dag()
    assert invocation.plan is not None
    return invocation.plan


@contextmanager
def _as_snakemake(invocation: Invocation, words: list[str]) -> Iterator[list[logging.LogRecord]]:
    """Set up this process for Snakemake, and yield the list of the errors that it logs."""
    error_records: list[logging.LogRecord] = []

    def note_error(record: logging.LogRecord) -> bool:
        """As a log filter, this runs while the error's exception is still being handled."""
        if record.levelno >= logging.ERROR:
            error_records.append(record)
            if explanation := _explain(sys.exception(), invocation):
                invocation.errors.append(explanation)
        return True

    handlers = {kind: signal.signal(kind, _interrupt) for kind in (signal.SIGINT, signal.SIGTERM)}
    handlers[signal.SIGALRM] = signal.getsignal(signal.SIGALRM)
    argv, sys.argv = sys.argv, ["snakemake", *words]  # it logs them, and ours may have a password
    # On a full disk, logging would print a traceback for each line that it cannot write.
    raises, logging.raiseExceptions = logging.raiseExceptions, False
    earlier, Invocation.current = Invocation.current, invocation
    logger.addFilter(note_error)
    try:
        yield error_records
    except Exception as error:
        raise UserError(_explain(error, invocation) or f"Snakemake says: {error}") from None
    finally:
        if was_stopped := WORKERS.stopped:
            signal.setitimer(signal.ITIMER_REAL, 0)
        logger.removeFilter(note_error)
        sys.argv, logging.raiseExceptions, WORKERS.stopped = argv, raises, False
        Invocation.current = earlier
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
        if was_stopped:  # Snakemake may have caught the first KeyboardInterrupt
            raise KeyboardInterrupt


def _explain(error: BaseException | None, invocation: Invocation) -> str | None:
    """Return the message for the first of an error's causes that the user can fix."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and (message := system_error(error)):
        return message
    if isinstance(error, MissingRuleException):
        known = ["all", *STAGES, *(invocation.plan.files if invocation.plan else [])]
        if unknown := [name for name in invocation.targets + invocation.named if name not in known]:
            advice = suggestion(unknown[0], known) or " `--list-rules` and `--summary` show those."
            return f"`{unknown[0]}` is neither a rule nor a file of this study.{advice}"
    if isinstance(error, BaseExceptionGroup):
        return _explain(error.exceptions[0], invocation)
    return _explain(error.__cause__ or error.__context__, invocation) if error else None


def _quote_snakemake(errors: list[logging.LogRecord]) -> str:
    """Return the message for a failure that reviewfit cannot explain."""
    failed_jobs = [error for error in errors if vars(error).get("event") == LogEvent.JOB_ERROR]
    messages = (error.getMessage().strip() for error in errors if error not in failed_jobs)
    quote = f"Snakemake says: {next(messages, 'nothing')}"
    if not failed_jobs:
        return quote
    return (
        f"A job of the rule `{vars(failed_jobs[0])['rule_name']}` ended without saying why. On a "
        "cluster that is most often its limit of memory or time: raise it with `--set-resources`. "
        f"The whole log is under .snakemake/log. {quote}"
    )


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
