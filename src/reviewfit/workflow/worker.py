"""A process that runs one job after another.

It receives a working folder and a Job, and sends back lines of progress and then a Receipt. In
place of a Job it may receive a function, and sends back its result or the error that it raised.
"""

import importlib
import os
import re
import resource
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.progress import throttled
from reviewfit.workflow.digests import sha256_of
from reviewfit.workflow.failures import job_error
from reviewfit.workflow.job import Job
from reviewfit.workflow.receipts import Receipt

_TABLE_SUFFIXES = (".csv", ".md", ".tex", ".parquet")


def serve(connection: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the run is over, or was killed
        while True:
            folder, work = connection.recv()
            os.chdir(folder)
            if isinstance(work, Job):
                connection.send(run(replace(work, progress=throttled(connection.send))))
            else:
                connection.send(_outcome(work))


def _outcome(function: Callable[[], object]) -> object:
    try:
        return function()
    except (UserError, OSError) as error:
        return error


def run(job: Job[object]) -> Receipt:
    started = time.perf_counter()
    with suppress(OSError):  # on Linux, this resets the peak to the present size
        Path("/proc/self/clear_refs").write_text("5")
    try:
        importlib.import_module(f"reviewfit.workflow.stages.{job.rule}").run(job)
        sizes = {name: path.stat().st_size for name, path in job.outputs.items()}
        tables = {n: sha256_of(p) for n, p in job.outputs.items() if p.suffix in _TABLE_SUFFIXES}
    except (UserError, OSError, MemoryError) as error:
        return Receipt(error=job_error(error, job))
    except Exception as error:
        return Receipt(error=job_error(error, job), traceback=traceback.format_exc())
    seconds = round(time.perf_counter() - started, 3)
    return Receipt(seconds, _peak_megabytes(), job.threads, sizes, tables)


def _peak_megabytes() -> int:
    """On Linux that of this job. On macOS that of the worker so far, which is given in bytes."""
    status = Path("/proc/self/status")
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+) kB", status.read_text())):
        return round(int(peak[1]) * 1024 / 1e6)
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)
