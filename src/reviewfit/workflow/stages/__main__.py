"""Run one job, given THREADS and LOG, with the job's JSON on standard input."""

import ctypes
import errno
import gc
import importlib
import json
import os
import platform
import resource
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.files import Json, write_text
from reviewfit.workflow.stages.job import Job

# pyarrow and numba import these whenever they can, which would double a small job's time.
_NEEDED_ONLY_BY = {"pandas": (), "scipy.linalg": ("fit", "condition")}
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


@dataclass
class _Hidden:
    """An import hook under which some modules seem not to be installed."""

    modules: set[str]

    def find_spec(self, name: str, *_: object) -> None:
        if name in self.modules:
            raise ModuleNotFoundError(f"This stage hides {name}: see {__file__}.")


def main(threads: str, log: str) -> int:
    started = time.perf_counter()
    job = Job(**json.load(sys.stdin), threads=int(threads))
    _prepare(job.rule)
    receipt: Json
    try:
        importlib.import_module(f"reviewfit.workflow.stages.{job.rule}").run(job)
        receipt = {
            "seconds": round(time.perf_counter() - started, 3),
            "peak_memory_mb": _peak_megabytes(),
            "threads": job.threads,
            "sizes": {name: job.output(name).stat().st_size for name in job.outputs},
        }
    except (UserError, OSError, MemoryError) as error:
        receipt = {"error": _sentence(error, job)}
        print(f"Error: {receipt['error']}", file=sys.stderr)
    except Exception:
        receipt = {"traceback": traceback.format_exc()}
        print(receipt["traceback"], file=sys.stderr)
    with suppress(OSError):  # on a full disk, the terminal has had the message
        write_text(Path(log), json.dumps(receipt) + "\n")
    return 0 if "sizes" in receipt else 1


def _prepare(rule: str) -> None:
    # The order of a threaded BLAS sum would make results depend on the number of cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    sys.meta_path.insert(
        0, _Hidden({m for m, rules in _NEEDED_ONLY_BY.items() if rule not in rules})
    )
    if platform.libc_ver()[0] == "glibc":  # keep freed memory: faulting it in again is slow
        for option, size in ((_TRIM_THRESHOLD, 1 << 28), (_MMAP_THRESHOLD, 1 << 25)):
            ctypes.CDLL(None).mallopt(option, size)
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    gc.set_threshold(200_000)  # imports make many objects and little garbage


def _peak_megabytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6)


def _sentence(error: Exception, job: Job) -> str:
    if isinstance(error, MemoryError):
        return f"Memory ran out in `{job.title}`. Lower `ngrams` or `sample`, or free some memory."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"The disk has no room for `{job.title}` in {job.folder}. Free some space and run "
            "again: finished work is kept."
        )
    return str(error)


if __name__ == "__main__":
    code = main(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(code)  # every file is closed, and tearing numba down takes a tenth of a second
