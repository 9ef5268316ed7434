"""Running Snakemake in this process, with reviewfit's progress, errors and signal handling."""

import asyncio
import json
import logging
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from snakemake.api import SnakemakeApi
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

from reviewfit import SNAKEFILE
from reviewfit.config.grid import StudyConfig
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.workflow.engine import logger_plugin
from reviewfit.workflow.engine.context import RunContext, using_context
from reviewfit.workflow.engine.diagnosis import ErrorLog
from reviewfit.workflow.engine.failures import system_error
from reviewfit.workflow.engine.internals import run_snakemake
from reviewfit.workflow.engine.options import SnakemakeOptions
from reviewfit.workflow.engine.workers import WORKERS
from reviewfit.workflow.folder.paths import Plan
from reviewfit.workflow.plan.machine import cores

_TRIES_TO_INTERRUPT, _SECONDS_BETWEEN_TRIES = 200, 0.005


def run_configfile(
    config: Path,
    options: SnakemakeOptions,
    secrets: Mapping[str, str] | None = None,
    on_planned: Callable[[Plan], None] = lambda plan: None,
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
    all_secrets = {**options.secrets, **(secrets or {})}
    context = RunContext(all_secrets, on_planned, on_start, full_log, options.describes_on)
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
        run_configfile(config, options, study.secrets, on_planned)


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
