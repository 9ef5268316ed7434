"""The worker processes in which jobs run.

Loading the libraries and kernels takes longer than most jobs of a small study, so a worker goes on
to further jobs. It is still a process of its own, so the run outlives a job that is killed.
"""

import atexit
import os
import subprocess
import sys
import threading
from multiprocessing import Pipe

import psutil

from reviewfit.progress import Progress
from reviewfit.workflow.code import PACKAGE
from reviewfit.workflow.failures import death_error
from reviewfit.workflow.job import Job
from reviewfit.workflow.receipts import Receipt

_MOST_IDLE_BYTES = 500e6  # a worker that holds more after a job is ended, to give the memory back
# The order of a threaded BLAS sum would make results depend on the number of cores.
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def python_command(module: str) -> list[str]:
    """With -P, no file in the working folder is taken for a module."""
    return [sys.executable, "-P", "-m", module]


def python_environment() -> dict[str, str]:
    """For a new process that runs this same copy of reviewfit, even from a checkout."""
    environment = {**os.environ, **dict.fromkeys([*_ONE_THREAD, "VECLIB_MAXIMUM_THREADS"], "1")}
    if PACKAGE.parent.name == "src":
        search = [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, search))
    return environment


class _Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [*python_command("reviewfit.workflow.worker"), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=python_environment(),
            )

    def run(self, job: Job[object], progress: Progress) -> Receipt:
        try:
            self.connection.send((os.getcwd(), job))
            while not isinstance(message := self.connection.recv(), Receipt):
                progress(message)
        except (EOFError, OSError):
            return Receipt(error=death_error(self.process.wait(), job))
        return message

    @property
    def reusable(self) -> bool:
        if self.process.poll() is not None:
            return False
        return bool(psutil.Process(self.process.pid).memory_info().rss < _MOST_IDLE_BYTES)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


class WorkerPool:
    """Snakemake's threads call `run` side by side, so there are as many workers as running jobs."""

    def __init__(self) -> None:
        self.stopped = False
        self._lock = threading.RLock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def run(self, job: Job[object], progress: Progress) -> Receipt:
        with self._lock:
            if self.stopped:
                return Receipt(error="The run was stopped.")
            self._idle = [worker for worker in self._idle if worker.process.poll() is None]
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
        receipt = worker.run(job, progress)
        with self._lock:
            self._busy.remove(worker)
            if not receipt.traceback and worker.reusable:
                self._idle.append(worker)
            else:
                worker.end()
        return receipt

    def stop(self) -> None:
        """Kill the running jobs, and start none until `stopped` is set back."""
        with self._lock:
            self.stopped = True
            for worker in self._busy:
                worker.process.kill()
            while self._idle:
                self._idle.pop().end()


POOL = WorkerPool()
atexit.register(POOL.stop)
