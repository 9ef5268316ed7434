"""What happens before a run's first job, and after its last."""

import os
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from reviewfit.errors import UserError
from reviewfit.paths import is_url
from reviewfit.workflow.engine.failures import system_error
from reviewfit.workflow.engine.invocation import Invocation
from reviewfit.workflow.engine.schedule import Schedule
from reviewfit.workflow.engine.workers import WORKERS, compile_missing_kernels
from reviewfit.workflow.folder.lock import locked, remove_partial_files
from reviewfit.workflow.folder.ownership import left_over
from reviewfit.workflow.folder.receipts import Receipt, read_receipt


@contextmanager
def as_workflow_error() -> Iterator[None]:
    """Turn the user's errors into a WorkflowError, which Snakemake shows without a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        message = system_error(error) if isinstance(error, OSError) else None
        raise WorkflowError(f"Error: {message or error}") from error


class Hooks:
    def __init__(self, schedule: Schedule) -> None:
        self.errors: list[str] = []  # of the jobs that failed in this process
        self._schedule, self._workflow = schedule, schedule.workflow
        self._started = time.time()
        self._lock = ExitStack()

    def start(self) -> None:
        plan = self._schedule.plan
        # Snakemake does not call `fail` after an error here, so the lock is kept only on success.
        with as_workflow_error(), ExitStack() as lock:
            lock.enter_context(locked(Path(plan.paths.folder)))
            remove_partial_files(plan.paths)
            self._workflow.run_jobs_in_threads()
            Invocation.current.on_start()
            if not self._workflow.mode.is_touch:
                compile_missing_kernels(self._workflow.cores)
                self._check_dates()
                if plan.study.dask and "fit" in dict(self._schedule.rules.scheduled_nodes()):
                    WORKERS.call("reviewfit.cluster:check", plan.study.dask)
            self._lock = lock.pop_all()

    def _check_dates(self) -> None:
        study = self._schedule.study
        for dataset in (study.datasets[name] for name in study.used_datasets):
            exists_already = not dataset.generated and not any(map(is_url, dataset.locations))
            if exists_already and (dataset.date or dataset.split.time):
                WORKERS.call("reviewfit.workflow.stages.preview:check_dates", dataset)

    def succeed(self) -> None:
        plan = self._schedule.plan
        with self._lock:
            if self._workflow.mode.is_touch:
                self._mark_up_to_date()
        Invocation.current.erase_bar()  # the log's thread may be a few events behind
        summary = plan.paths.of("summary", "")["text"]
        if self._is_new(summary) and not self._workflow.mode.is_touch:
            print("\n" + Path(summary).read_text(encoding="utf-8"), flush=True)
        if stale := left_over(plan):
            lines = [f"  {shlex.join(files)}" for files in stale.values()]
            heading = "These are left over from an earlier config. `reviewfit clean` deletes them:"
            print(heading, *lines, sep="\n", flush=True)

    def _mark_up_to_date(self) -> None:
        """Give the touched nodes their current fingerprints. Their checksums stay as they were."""
        paths = self._schedule.rules.paths
        for key in self._schedule.rules.scheduled_nodes():
            receipt, log = read_receipt(paths.log(*key)), paths.log(*key)
            if receipt or all(map(os.path.exists, paths.of(*key).values())):
                fingerprint = self._schedule.fingerprints[key]
                replace(receipt or Receipt(), made_from=fingerprint).save(Path(log))
                self._workflow.upload(log)

    def fail(self) -> None:
        """Repeat the failed jobs' messages, which Snakemake's own log has pushed off the screen."""
        self._lock.close()
        self._schedule.fetch_receipts()
        receipts = map(read_receipt, filter(self._is_new, self._schedule.plan.logs))
        elsewhere = [receipt.error for receipt in receipts if receipt]
        for error in dict.fromkeys(filter(None, [*self.errors, *elsewhere])):
            Invocation.current.errors.append(error)
            logger.error(f"\nError: {error}")

    def _is_new(self, path: str) -> bool:
        return os.path.isfile(path) and os.path.getmtime(path) >= self._started
