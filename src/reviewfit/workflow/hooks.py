"""What happens before a run's first job, and after its last."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger
from snakemake.workflow import Workflow

from reviewfit.config.grid import StudyConfig
from reviewfit.config.keys import Dataset
from reviewfit.errors import UserError
from reviewfit.paths import is_url
from reviewfit.workflow import recovery
from reviewfit.workflow.failures import system_error
from reviewfit.workflow.first_run import compile_missing
from reviewfit.workflow.outputs import Plan
from reviewfit.workflow.ownership import left_over
from reviewfit.workflow.pool import POOL
from reviewfit.workflow.receipts import read_receipt
from reviewfit.workflow.session import current_session
from reviewfit.workflow.storage import Storage


@contextmanager
def as_workflow_error() -> Iterator[None]:
    """Snakemake shows a WorkflowError with its line in the Snakefile, and without a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        sentence = system_error(error) if isinstance(error, OSError) else None
        raise WorkflowError(f"Error: {sentence or error}") from error


def _dated_local_datasets(study: StudyConfig) -> Iterator[Dataset]:
    """A download or a generated file does not exist before the first job."""
    for dataset in map(study.datasets.__getitem__, study.used_datasets):
        is_local = not dataset.generated and not any(map(is_url, dataset.locations))
        if is_local and (dataset.date or dataset.split.time):
            yield dataset


class Hooks:
    def __init__(self, workflow: Workflow, plan: Callable[[], Plan], storage: Storage) -> None:
        self.errors: list[str] = []  # of the jobs that failed in this process
        self._workflow, self._plan, self._storage = workflow, plan, storage
        self._started = time.time()
        self._lock = ExitStack()

    def start(self) -> None:
        paths = self._plan().paths
        with as_workflow_error():
            self._lock.enter_context(recovery.claim(Path(paths.folder)))
            recovery.remove_scraps(paths)
        # As --force-use-threads does. Without it, each `run:` starts a Snakemake of its own, which
        # takes 3 s. Our `run:` only waits for a worker.
        for job in self._workflow.dag.needrun_jobs():
            self._workflow.scheduler.get_executor(job).use_threads = True
        if self._workflow.local_exec:  # it spares a cluster's queue, and its timers delay our exit
            self._workflow.scheduler.job_rate_limiter = None
        # The DAG is cut by now. While they are set, Snakemake starts no job that waits for one of
        # these, so `--until fit` would never reach a refit or the fit of `lambda: auto`.
        self._workflow.dag.untilrules.clear()
        self._workflow.dag.untilfiles.clear()
        current_session().on_start()
        POOL.start()
        with as_workflow_error(), ExitStack() as on_error:
            on_error.callback(self._lock.close)  # Snakemake does not call `fail` for this hook
            compile_missing(self._workflow.resource_settings.cores)
            for dataset in _dated_local_datasets(self._plan().study):
                POOL.call_by_name("reviewfit.workflow.glance:check_dates", dataset)
            on_error.pop_all()
        POOL.end_early_workers()

    def succeed(self) -> None:
        self._lock.close()
        current_session().erase_bar()  # the log's own thread may be a few events behind
        plan = self._plan()
        summary = plan.paths.of("summary", "")["text"]
        if self._is_new(summary) and not self._workflow.touch:
            print("\n" + Path(summary).read_text(encoding="utf-8"), flush=True)
        if stale := left_over(plan):
            lines = [f"  {shlex.join(files)}" for files in stale.values()]
            heading = "These are left over from an earlier config. `reviewfit clean` deletes them:"
            print(heading, *lines, sep="\n", flush=True)

    def fail(self) -> None:
        """Repeat the failed jobs' sentences, which Snakemake's own account has pushed away."""
        self._lock.close()
        plan = self._plan()
        self._storage.fetch_receipts(plan.logs)
        logs = filter(self._is_new, plan.logs)
        elsewhere = [receipt.error for receipt in map(read_receipt, logs) if receipt]
        for error in dict.fromkeys(filter(None, [*self.errors, *elsewhere])):
            logger.error(f"\nError: {error}", extra={"sentence": error})

    def _is_new(self, path: str) -> bool:
        return os.path.isfile(path) and os.path.getmtime(path) >= self._started
