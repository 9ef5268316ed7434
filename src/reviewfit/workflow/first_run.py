"""The first run after installing: it compiles the kernels, side by side, and says so."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import cast

from reviewfit.workflow.machine import cores
from reviewfit.workflow.pool import POOL

_KERNELS = "reviewfit.workflow.kernels"  # which the plan's own process must not import
_MOST_WORKERS = 8  # with more, all would wait for the slowest kernel


def compile_missing(allowed: int | None) -> None:
    """On all cores, or on so many as the run is `allowed`."""
    if not (entries := cast(list[str], POOL.call_by_name(f"{_KERNELS}:missing"))):
        return
    workers = min(cores(), allowed or _MOST_WORKERS, _MOST_WORKERS, len(entries))
    print(
        f"Compiling {len(entries)} numerical routines for this machine, on {workers} "
        f"core{'s' * (workers > 1)}. Later runs reuse them.",
        file=sys.stderr,
        flush=True,
    )
    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(partial(POOL.call_by_name, f"{_KERNELS}:compile_one"), entries))
