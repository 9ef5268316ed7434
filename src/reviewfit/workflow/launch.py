"""Running the workflow in this process: with progress, with plain errors, and stoppable."""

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

from snakemake import cli
from snakemake.api import SnakemakeApi
from snakemake.logging import logger
from snakemake.settings.enums import Quietness
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from reviewfit import SNAKEFILE
from reviewfit.config.grid import StudyConfig
from reviewfit.config.yaml_file import read_config
from reviewfit.errors import UserError
from reviewfit.workflow import logger_plugin
from reviewfit.workflow.diagnosis import ErrorLog
from reviewfit.workflow.failures import system_error
from reviewfit.workflow.machine import cores
from reviewfit.workflow.options import SnakemakeOptions
from reviewfit.workflow.outputs import Plan
from reviewfit.workflow.pool import POOL
from reviewfit.workflow.session import Session, in_session

_TRIES_TO_INTERRUPT, _SECONDS_BETWEEN_TRIES = 200, 0.005


def run_configfile(
    config: Path,
    options: SnakemakeOptions,
    secrets: Mapping[str, str] | None = None,
    on_planned: Callable[[Plan], None] = lambda plan: None,
) -> None:
    """A failure is a UserError. SIGINT and SIGTERM end every job, and raise KeyboardInterrupt."""
    read_config(config)  # Snakemake's own complaint about bad YAML names no line
    words = ["--snakefile", SNAKEFILE, "--configfile", str(config)]
    if not options.sets_cores:
        words += ["--cores", str(cores())]
    # The Snakefile's own lock keeps other runs out, and does not outlive a killed one.
    words += ["--logger", "reviewfit", "--scheduler", "greedy", "--nolock", "--rerun-incomplete"]
    words += options.words
    LoggerPluginRegistry().register_plugin("snakemake_logger_plugin_reviewfit", logger_plugin)
    errors, started, succeeded = ErrorLog(), False, False

    def on_start() -> None:
        nonlocal started
        started = True
        # Snakemake has just set a handler of its own, which would wait for the running jobs.
        signal.signal(signal.SIGTERM, _interrupt)

    full_log = options.verbose or not options.runs_jobs
    all_secrets = {**options.secrets, **(secrets or {})}
    session = Session(all_secrets, on_planned, on_start, full_log, options.describes_on)
    with in_session(session), _as_snakemake(words, errors):
        try:
            parser, arguments = cli.parse_args(words)
            succeeded = cli.args_to_api(arguments, parser)
        except Exception as error:
            errors.add(str(error), error)
        if POOL.stopped:
            raise KeyboardInterrupt
    if not succeeded:
        raise UserError(errors.explain(session.plan, [*options.targets, *options.named]))
    if not started and not full_log:
        print("Everything is up to date.")


def run_study(
    study: StudyConfig,
    options: SnakemakeOptions,
    on_planned: Callable[[Plan], None] = lambda _: None,
) -> None:
    """Run a study that is in no file. Jobs on a cluster need one, where they can read it."""
    with ExitStack() as stack:
        try:
            Path(".snakemake").mkdir(exist_ok=True)
            folder = stack.enter_context(tempfile.TemporaryDirectory(dir=".snakemake"))
            config = Path(folder, "config.json").resolve()
            config.write_text(json.dumps(study.resolved(), ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            raise UserError(system_error(error) or str(error)) from None
        run_configfile(config, options, study.secrets, on_planned)


def load_plan(study: StudyConfig) -> Plan:
    """The study's nodes and paths, from reading the Snakefile. It runs nothing."""
    session = Session()
    quiet = OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)
    with in_session(session), SnakemakeApi(quiet) as api:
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
    assert session.plan is not None
    return session.plan


def _interrupt(*_: object, tries: int = _TRIES_TO_INTERRUPT) -> None:
    """It waits a little for Snakemake's event loop to return: raised there, it can hang."""
    signal.setitimer(signal.ITIMER_REAL, 0)
    POOL.stop()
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
    """Set up this process for Snakemake, and put everything back afterwards."""
    handlers = {kind: signal.signal(kind, _interrupt) for kind in (signal.SIGINT, signal.SIGTERM)}
    handlers[signal.SIGALRM] = signal.getsignal(signal.SIGALRM)
    argv, sys.argv = sys.argv, ["snakemake", *words]  # it logs them, and ours may hold a password
    # On a full disk, logging would print a traceback for each line that it cannot write.
    complains, logging.raiseExceptions = logging.raiseExceptions, False
    logger.addFilter(errors)
    try:
        yield
    finally:
        if POOL.stopped:
            signal.setitimer(signal.ITIMER_REAL, 0)
        logger.removeFilter(errors)
        sys.argv, logging.raiseExceptions, POOL.stopped = argv, complains, False
        for kind, handler in handlers.items():
            signal.signal(kind, handler)
