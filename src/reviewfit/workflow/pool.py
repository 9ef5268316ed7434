"""The worker processes in which jobs run.

Each is forked from the nursery, which has the libraries loaded, and goes on to further jobs. It is
a process of its own, so the run outlives a job that is killed.
"""

import atexit
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import TypeVar, cast

import psutil

from reviewfit.errors import UserError
from reviewfit.progress import Progress
from reviewfit.workflow.code import PACKAGE
from reviewfit.workflow.failures import death_error
from reviewfit.workflow.job import Job
from reviewfit.workflow.receipts import Receipt

Result = TypeVar("Result")

_MOST_IDLE_BYTES = 400e6  # a worker that holds more after a job is ended, to give the memory back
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


class _Nursery:
    def __init__(self, preload: bool) -> None:
        self._connection, theirs = Pipe()
        self._lock = threading.Lock()
        self.has_served_a_run = False
        command = [*python_command("reviewfit.workflow.nursery"), str(theirs.fileno())]
        with theirs:
            self.process = subprocess.Popen(
                command + ["--preload"] * preload,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=python_environment(),
            )

    def fork(self, theirs: Connection) -> int:
        with self._lock:
            self._connection.send(None)
            send_handle(self._connection, theirs.fileno(), self.process.pid)
            return int(self._connection.recv())

    def wait(self, worker: int | None) -> int:
        """A worker's exit status. If the nursery has ended too, or made none, that is its own."""
        with self._lock, suppress(EOFError, OSError):
            if worker is not None:
                self._connection.send(worker)
                return int(self._connection.recv())
        self.process.kill()
        return self.process.wait()

    def end(self) -> None:
        """It kills its workers first."""
        self.process.terminate()
        self.process.wait()


class _Worker:
    def __init__(self, nursery: _Nursery) -> None:
        self.connection, theirs = Pipe()
        self._nursery = nursery
        self._id: int | None = None
        self._process: psutil.Process | None = None
        self._status: int | None = None
        self.failed = False
        with theirs, suppress(EOFError, OSError, psutil.Error):  # its first use finds the failure
            self._id = nursery.fork(theirs)
            self._process = psutil.Process(self._id)

    @property
    def reusable(self) -> bool:
        """An idle worker sends nothing, so what there is to read is the connection's end."""
        with suppress(psutil.Error):
            if self._process and not self.failed and not self.connection.poll():
                return bool(self._process.memory_info().rss < _MOST_IDLE_BYTES)
        return False

    def kill(self) -> None:
        with suppress(psutil.Error):
            if self._process:
                self._process.kill()

    def wait(self) -> int:
        """A worker that is already dying keeps its own status, and any other is killed."""
        if self._status is None:
            self.kill()
            self._status = self._nursery.wait(self._id)
        return self._status

    def end(self) -> None:
        self.wait()
        self.connection.close()


class WorkerPool:
    """Snakemake's threads call `run` side by side, so there are as many workers as running jobs."""

    def __init__(self) -> None:
        self.stopped = False
        self._lock = threading.RLock()
        self._nursery: _Nursery | None = None
        self._preload = False  # a Snakemake that is started for one job, as on a cluster, does not
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def start(self) -> None:
        """Begin to load what jobs need. On macOS, a fork is not safe once libraries are loaded."""
        self._preload = sys.platform == "linux"
        self._running_nursery()

    def run(self, job: Job[object], progress: Progress) -> Receipt:
        if self.stopped:
            return Receipt(error="The run was stopped.")
        work = os.getcwd(), job
        with self._borrowed() as worker:
            try:
                worker.connection.send(work)
                while not isinstance(message := worker.connection.recv(), Receipt):
                    progress(message)
            except (EOFError, OSError):
                return Receipt(error=death_error(worker.wait(), job))
            worker.failed = bool(message.traceback)
            return message

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """In a worker, so that this process need not load what the function imports."""
        work = os.getcwd(), partial(function, *arguments)
        with self._borrowed() as worker:
            try:
                worker.connection.send(work)
                result = worker.connection.recv()
            except (EOFError, OSError):
                status = worker.wait()
                how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                result = UserError(f"A worker ended before the first job ({how}).")
        if isinstance(result, Exception):
            raise result
        return cast(Result, result)

    def call_by_name(self, name: str, *arguments: object) -> object:
        """Call the function `module:name` in a worker, without importing its module here."""
        return self.call(_call_by_name, name, *arguments)

    def end_early_workers(self) -> None:
        """Those forked before a nursery's first run may lack what it has loaded since."""
        with self._lock:
            nursery = self._running_nursery()
            while self._idle and not nursery.has_served_a_run:
                self._idle.pop().end()
            nursery.has_served_a_run = True

    def stop(self) -> None:
        """Kill the running jobs, and start none until `stopped` is set back."""
        with self._lock:
            self.stopped = True
            self._idle.clear()
            nursery, self._nursery = self._nursery, None  # a second signal may come in here
            if nursery:
                nursery.end()
            for worker in self._busy:  # those of a nursery that died before them
                worker.kill()

    def _running_nursery(self) -> _Nursery:
        with self._lock:
            if self._nursery is None or self._nursery.process.poll() is not None:
                self._nursery = _Nursery(self._preload)
            return self._nursery

    @contextmanager
    def _borrowed(self) -> Iterator[_Worker]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        if idle and not idle.reusable:
            idle.end()
            idle = None
        worker = idle or _Worker(self._running_nursery())
        with self._lock:
            self._busy.add(worker)
            if self.stopped:  # while the worker was made
                worker.kill()
        try:
            yield worker
        except BaseException:
            worker.failed = True
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                if kept := worker.reusable and not self.stopped:
                    self._idle.append(worker)
            if not kept:
                worker.end()


def _call_by_name(name: str, *arguments: object) -> object:
    return pkgutil.resolve_name(name)(*arguments)


POOL = WorkerPool()
atexit.register(POOL.stop)
