"""The worker processes in which jobs run.

Each worker is forked from the fork server, which has already loaded the libraries, and runs one job
after another. Because a worker is a separate process, the run survives a job that is killed.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import cast

import psutil

from reviewfit.errors import UserError
from reviewfit.progress import Progress
from reviewfit.workflow.engine.failures import death_error, describe_exit
from reviewfit.workflow.folder.receipts import Receipt
from reviewfit.workflow.plan.code import PACKAGE
from reviewfit.workflow.plan.machine import cores
from reviewfit.workflow.stages.job import Job

_MOST_IDLE_BYTES = 400e6  # a worker that is larger after a job is ended, to free its memory
# With a threaded BLAS, the order of sums, and so the results, would depend on the number of cores.
_BLAS_THREADS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM")
_MOST_COMPILERS = 8  # any more would only wait for the slowest kernel


def python_command(module: str) -> list[str]:
    """Return the command that runs a module. -P keeps the working folder off the import path."""
    return [sys.executable, "-P", "-m", module]


def python_environment() -> dict[str, str]:
    """Return the environment for a process that runs this copy of reviewfit, even a checkout."""
    environment = {**os.environ, **{f"{name}_THREADS": "1" for name in _BLAS_THREADS}}
    if PACKAGE.parent.name == "src":
        search = [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, search))
    return environment


class _ForkServer:
    """This process's end of fork_server.py."""

    def __init__(self, preload: bool) -> None:
        self._connection, remote = Pipe()
        self._lock = threading.Lock()
        self.is_preloaded, self.has_served_a_run = preload, False
        command = [*python_command(f"{__package__}.fork_server"), str(remote.fileno())]
        with remote:
            self.process = subprocess.Popen(
                command + ["--preload"] * preload,
                stdin=subprocess.DEVNULL,
                pass_fds=[remote.fileno()],
                env=python_environment(),
            )

    def fork(self, remote: Connection) -> int:
        """Start a worker on a connection, and return its process id."""
        with self._lock:
            self._connection.send(None)
            send_handle(self._connection, remote.fileno(), self.process.pid)
            return int(self._connection.recv())

    def wait(self, pid: int | None) -> int:
        """Return a worker's exit status, or the server's if it has ended or started no worker."""
        with self._lock, suppress(EOFError, OSError):
            if pid is not None:
                self._connection.send(pid)
                return int(self._connection.recv())
        self.process.kill()
        return self.process.wait()

    def end(self) -> None:
        """End the server, which kills its workers first."""
        self.process.terminate()
        self.process.wait()


class _Worker:
    """This process's end of worker.py."""

    def __init__(self, server: _ForkServer) -> None:
        self.connection, remote = Pipe()
        self.failed = False
        self._server = server
        self._pid: int | None = None
        self._process: psutil.Process | None = None
        self._status: int | None = None
        with remote, suppress(EOFError, OSError, psutil.Error):  # a failure shows at the first use
            self._pid = server.fork(remote)
            self._process = psutil.Process(self._pid)

    @property
    def is_reusable(self) -> bool:
        # An idle worker sends nothing, so anything to read means that the connection has closed.
        with suppress(psutil.Error):
            if self._process and not self.failed and not self.connection.poll():
                return bool(self._process.memory_info().rss < _MOST_IDLE_BYTES)
        return False

    def kill(self) -> None:
        with suppress(psutil.Error):
            if self._process:
                self._process.kill()

    def end(self) -> int:
        """Kill the worker and return its exit status. One that was already dying keeps its own."""
        if self._status is None:
            self.kill()
            self._status = self._server.wait(self._pid)
            self.connection.close()
        return self._status


class Workers:
    """Snakemake's threads call `run` in parallel, so there is a worker for each running job."""

    def __init__(self) -> None:
        self.stopped = False
        self._lock = threading.RLock()
        self._server: _ForkServer | None = None
        self._preload = False  # it would not pay in a Snakemake that was started for one job
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()

    def start(self) -> None:
        """Begin to load what jobs need. On macOS, forking is not safe once libraries are loaded."""
        with self._lock:
            self._preload = sys.platform == "linux"
            if self._server and self._server.is_preloaded != self._preload:
                self._end_server()  # it was started earlier, to read a column of folds
            self._running_server()

    def run(self, job: Job[object], progress: Progress) -> Receipt:
        if self.stopped:
            return Receipt(error="The run was stopped.")
        request = os.getcwd(), job
        with self._borrow() as worker:
            try:
                worker.connection.send(request)
                while not isinstance(message := worker.connection.recv(), Receipt):
                    progress(message)
            except (EOFError, OSError):
                worker.failed = True
                return Receipt(error=death_error(worker.end(), job))
            worker.failed = bool(message.traceback)
            return message

    def call(self, function: str, *arguments: object) -> object:
        """Call `MODULE:NAME` in a worker, so that this process need not import the module."""
        request = os.getcwd(), (function, arguments)
        with self._borrow() as worker:
            try:
                worker.connection.send(request)
                result = worker.connection.recv()
            except (EOFError, OSError):
                cause = describe_exit(worker.end())
                raise UserError(f"A worker ended before the first job ({cause}).") from None
        if isinstance(result, Exception):
            raise result
        return result

    def end_early_workers(self) -> None:
        """End the workers that were forked before the server had loaded everything."""
        with self._lock:
            server = self._running_server()
            while self._idle and not server.has_served_a_run:
                self._idle.pop().end()
            server.has_served_a_run = True

    def stop(self) -> None:
        """Kill the running jobs, and start no others until `stopped` is reset."""
        with self._lock:
            self.stopped = True
            self._end_server()
            for worker in self._busy:  # in case their server had died before them
                worker.kill()

    def _end_server(self) -> None:
        self._idle.clear()
        server, self._server = self._server, None  # first, because a second signal may interrupt
        if server:
            server.end()

    def _running_server(self) -> _ForkServer:
        with self._lock:
            if self._server is None or self._server.process.poll() is not None:
                self._server = _ForkServer(self._preload)
            return self._server

    @contextmanager
    def _borrow(self) -> Iterator[_Worker]:
        with self._lock:
            idle = self._idle.pop() if self._idle else None
        if idle and not idle.is_reusable:
            idle.end()
            idle = None
        worker = idle or _Worker(self._running_server())
        with self._lock:
            self._busy.add(worker)
            if self.stopped:  # the run was stopped while the worker was being forked
                worker.kill()
        try:
            yield worker
        except BaseException:
            worker.failed = True
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                if is_kept := worker.is_reusable and not self.stopped:
                    self._idle.append(worker)
            if not is_kept:
                worker.end()


WORKERS = Workers()
atexit.register(WORKERS.stop)


def compile_missing_kernels(allowed_cores: int | None) -> None:
    """In the first run after installing, compile the kernels in parallel, and say so."""
    if not (entries := cast(list[str], WORKERS.call(f"{__package__}.kernels:missing"))):
        return
    count = min(cores(), allowed_cores or _MOST_COMPILERS, _MOST_COMPILERS, len(entries))
    print(
        f"Compiling {len(entries)} numerical routines for this machine, on {count} "
        f"core{'s' * (count > 1)}. Later runs reuse them.",
        file=sys.stderr,
        flush=True,
    )
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(partial(WORKERS.call, f"{__package__}.kernels:compile_entry"), entries))
