"""Calling functions in worker processes, so that the run survives a job that is killed.

worker.py has the code of those processes, and describes the messages.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from typing import cast

from reviewfit.errors import UserError
from reviewfit.progress import Progress
from reviewfit.workflow.engine.failures import death_error
from reviewfit.workflow.folder.reruns import Receipt
from reviewfit.workflow.plan.code import PACKAGE
from reviewfit.workflow.plan.machine import cores
from reviewfit.workflow.stages.job import Job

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


class Workers:
    """Snakemake's threads call `run` in parallel, so there is a worker for each running job."""

    def __init__(self) -> None:
        self.stopped = False
        self.preloads = True
        self._lock = threading.RLock()
        self._server: subprocess.Popen[bytes] | None = None
        self._idle: list[Connection] = []  # a worker ends when its connection is discarded

    def start(self) -> subprocess.Popen[bytes]:
        """Return the fork server, and start it if it is not running."""
        with self._lock:
            if self._server is None or self._server.poll() is not None:
                (self._control, remote), self._idle = Pipe(), []
                command = [*python_command(f"{__package__}.worker"), str(remote.fileno())]
                # On macOS, forking is not safe once the libraries are loaded.
                preload = self.preloads and sys.platform == "linux"
                with remote:
                    self._server = subprocess.Popen(
                        command + ["--preload"] * preload,
                        stdin=subprocess.DEVNULL,
                        pass_fds=[remote.fileno()],
                        env=python_environment(),
                    )
            return self._server

    def run(self, job: Job[object], progress: Progress) -> Receipt:
        function, title = f"{__package__}.worker:run", f"The job `{job.title}`"
        try:
            return cast(Receipt, self.call(function, job, progress=progress, title=title))
        except UserError as error:
            return Receipt(error=str(error))

    def call(
        self,
        function: str,
        *arguments: object,
        progress: Progress | None = None,
        title: str = "The preparation of the run",
    ) -> object:
        """Call `MODULE:NAME` in a worker, so that this process need not import the module.

        Any `progress` is passed on to the function. `title` is for the error if the worker dies.
        """
        with self._lock:
            if self.stopped:
                raise UserError(death_error(-signal.SIGTERM, title))
            server = self.start()
            worker, idle = self._take_worker(server), self._idle
        with suppress(ConnectionError):  # the exit status follows
            worker.send((os.getcwd(), function, arguments, bool(progress)))
        while isinstance(reply := _receive(worker, server), str) and progress:
            progress(reply)
        if isinstance(reply, int):
            raise UserError(death_error(reply, title))
        result, is_reusable = cast(tuple[object, bool], reply)
        if is_reusable:
            idle.append(worker)
        if isinstance(result, Exception):
            raise result
        return result

    def _take_worker(self, server: subprocess.Popen[bytes]) -> Connection:
        """Return an idle worker, or a new one. If the server has died, that shows at first use."""
        with suppress(EOFError, ConnectionError):
            if self._control.poll() and self._control.recv() == "loaded":
                self._idle = []  # earlier workers lack libraries. Busy ones return to the old list
        while self._idle:
            if not (worker := self._idle.pop()).poll():  # otherwise its exit status has arrived
                return worker
        worker, remote = Pipe()
        with remote, suppress(ConnectionError):
            send_handle(self._control, remote.fileno(), server.pid)
        return worker

    def stop(self) -> None:
        """Kill the running jobs, and start no others until `stopped` is reset."""
        with self._lock:
            self.stopped = True
            server, self._server = self._server, None  # first, as a second signal may interrupt
            if server:
                server.terminate()  # it kills its workers first
                server.wait()


def _receive(worker: Connection, server: subprocess.Popen[bytes]) -> object:
    """Return a worker's next message, or the server's exit status if both have ended."""
    try:
        return worker.recv()
    except (EOFError, OSError):
        return server.wait()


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
