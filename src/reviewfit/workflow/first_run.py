"""The first run after installing: it compiles the kernels, side by side, and says so."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from reviewfit.workflow.pool import POOL

_MOST_WORKERS = 8  # with more, all would wait for the slowest kernel


def compile_missing(cores: int) -> None:
    if not (entries := POOL.call(_missing)):
        return
    workers = min(cores, _MOST_WORKERS, len(entries))
    print(
        f"Compiling {len(entries)} numerical routines for this machine, on {workers} "
        f"core{'s' * (workers > 1)}. Later runs need not.",
        file=sys.stderr,
        flush=True,
    )
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(partial(POOL.call, _compile), entries))


# These two run in a worker. The plan's own process loads no numerical library.


def _missing() -> list[str]:
    from reviewfit.workflow.kernels import missing

    return missing()


def _compile(entry: str) -> None:
    from reviewfit.workflow.kernels import compile_one

    compile_one(entry)
