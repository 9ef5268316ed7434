"""The fork server, and the workers that it forks. workers.py has the other end of each.

Importing the libraries and loading the kernels takes longer than most jobs of a small study. The
server does that once for all workers, which also share the memory. It runs no job and starts no
thread, so it is safe to fork. The fork server of `multiprocessing` is not used, because each of its
workers would import the main program, which is Snakemake, again.

The server forks a worker for each connection that it receives. Each request on that connection is
a call. The worker answers with any lines of progress, and then with a pair: the result or error,
and whether it takes another call. When a worker ends, the server sends its exit status there.
"""

import gc
import importlib
import os
import pkgutil
import re
import resource
import signal
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkProcess
from multiprocessing.reduction import recv_handle
from pathlib import Path

import psutil

from reviewfit.errors import UserError
from reviewfit.files import crc32_of, sha256_of
from reviewfit.progress import Progress, silent, throttled
from reviewfit.workflow.engine.failures import job_error
from reviewfit.workflow.folder.reruns import Receipt
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import Job

_COMMON_STAGES = ("corpus", "features", "study", "encoder", "fit", "outputs")  # in order of need
_LATE_LIBRARIES = ("scipy.optimize", "matplotlib.backends.backend_svg", "pyarrow.parquet")
# A figure creates many objects, and few of them are garbage before it is saved.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_MOST_IDLE_BYTES = 400e6  # a worker that is larger after a call ends, to free its memory
_TABLE_SUFFIXES = (".csv", ".md", ".tex", ".parquet")

_workers: dict[int, tuple[ForkProcess, Connection]] = {}  # by the process's sentinel


def serve(control: Connection, preload: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # so that Ctrl-C prints no traceback
    signal.signal(signal.SIGTERM, _end_with_workers)
    gc.disable()  # everything that is loaded here is kept, so collecting would only cost time
    with suppress(EOFError, ConnectionError):  # the run was killed
        if preload:
            _preload(control)
        while True:
            _answer(control, timeout=None)
    _end_with_workers()


def _preload(control: Connection) -> None:
    """Load what jobs need, and then say so. The first jobs need little, and start meanwhile."""
    with suppress(Exception):  # if something is broken, the job that needs it reports the error
        importlib.import_module("reviewfit.workflow.stages.preview")
        importlib.import_module("pandas")  # otherwise Arrow imports it in every worker
        importlib.import_module("reviewfit.workflow.engine.kernels").load_cached()
    stages = [f"reviewfit.workflow.stages.{name}" for name in _COMMON_STAGES]
    for module in (*stages, *_LATE_LIBRARIES):
        _answer(control, timeout=0)
        with suppress(Exception):
            importlib.import_module(module)
    control.send("loaded")


def _answer(control: Connection, timeout: float | None) -> None:
    """Fork a worker if one is requested, and report those that have ended."""
    for ready in wait([control, *_workers], timeout):
        if isinstance(ready, int):
            process, connection = _workers.pop(ready)
            process.join()
            with connection, suppress(ConnectionError):  # the run may have discarded the worker
                connection.send(process.exitcode)
        else:
            connection = Connection(recv_handle(control))
            process = ForkProcess(target=_work, args=(connection, control))
            gc.freeze()
            process.start()
            _workers[process.sentinel] = process, connection


def _end_with_workers(*_: object) -> None:
    for child in psutil.Process().children():
        child.kill()
        child.wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _work(connection: Connection, control: Connection) -> None:
    """Answer calls, as a new worker."""
    for inherited in (control, *(other for _, other in _workers.values())):
        inherited.close()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    with suppress(EOFError, ConnectionError):  # the run has discarded this worker
        while True:
            folder, function, arguments, has_progress = connection.recv()
            os.chdir(folder)
            options = {"progress": connection.send} if has_progress else {}
            try:
                result = pkgutil.resolve_name(function)(*arguments, **options)
            except (UserError, OSError) as error:
                result = error
            has_crashed = isinstance(result, Receipt) and result.traceback
            is_small = psutil.Process().memory_info().rss < _MOST_IDLE_BYTES
            connection.send((result, is_small and not has_crashed))
    os._exit(0)  # without waiting for any threads of the libraries


def run(job: Job[object], progress: Progress = silent) -> Receipt:
    stage, started, outputs = STAGES[job.rule], time.perf_counter(), job.outputs.items()
    job = replace(job, progress=throttled(progress, stage.progress_seconds))
    with suppress(OSError):  # on Linux, this resets the peak memory to the current size
        Path("/proc/self/clear_refs").write_text("5")
    try:
        facts = job.run(stage.module) or {}
        sizes = {name: path.stat().st_size for name, path in outputs}
        crc32 = {name: crc32_of(path) for name, path in outputs if job.paths.is_internal(str(path))}
        tables = {name: sha256_of(path) for name, path in outputs if path.suffix in _TABLE_SUFFIXES}
    except (UserError, OSError, MemoryError) as error:
        return Receipt(error=job_error(error, job))
    except Exception as error:
        return Receipt(error=job_error(error, job), traceback=traceback.format_exc())
    seconds = round(time.perf_counter() - started, 3)
    return Receipt(seconds, _peak_megabytes(), job.threads, sizes, crc32, tables, facts=facts)


def _peak_megabytes() -> int:
    """Return this job's peak memory on Linux, and the worker's peak so far on other systems."""
    status = Path("/proc/self/status")
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+) kB", status.read_text())):
        return round(int(peak[1]) * 1024 / 1e6)
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), "--preload" in sys.argv)
