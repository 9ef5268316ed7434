"""A process that runs one job after another.

It receives a working folder and a Job, and sends back lines of progress and then a Receipt. In
place of a Job, it may receive a function's name and arguments, and sends back the result or error.
"""

import os
import pkgutil
import re
import resource
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.files import sha256_of
from reviewfit.progress import throttled
from reviewfit.workflow.engine.failures import job_error
from reviewfit.workflow.folder.receipts import Receipt
from reviewfit.workflow.plan.digests import crc32_of
from reviewfit.workflow.plan.table import STAGES
from reviewfit.workflow.stages.job import Job

_TABLE_SUFFIXES = (".csv", ".md", ".tex", ".parquet")


def serve(connection: Connection) -> None:
    with suppress(EOFError, ConnectionError):  # the run is over, or was killed
        while True:
            folder, work = connection.recv()
            os.chdir(folder)
            if isinstance(work, Job):
                progress = throttled(connection.send, STAGES[work.rule].progress_seconds)
                connection.send(run(replace(work, progress=progress)))
            else:
                connection.send(_call(*work))


def _call(function: str, arguments: tuple[object, ...]) -> object:
    try:
        return pkgutil.resolve_name(function)(*arguments)
    except (UserError, OSError) as error:
        return error


def run(job: Job[object]) -> Receipt:
    started, outputs = time.perf_counter(), job.outputs.items()
    with suppress(OSError):  # on Linux, this resets the peak memory to the current size
        Path("/proc/self/clear_refs").write_text("5")
    try:
        facts = job.run(STAGES[job.rule].module) or {}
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
