"""Write the list of kernels to compile beforehand: python tools/list_kernels.py.

It runs the study of one file with its jobs in this process, and notes each kernel that is called
from Python. With --check, as in `make lint`, it only fails if the list is out of date.
"""

import contextlib
import json
import os
import pkgutil
import sys
import tempfile
import time


def written(kind):
    """Return a numba type in the form that engine/kernels.py parses."""
    from numba import types

    if isinstance(kind, types.BaseTuple):
        return ",".join(map(written, kind))
    if isinstance(kind, types.Array):
        return f"{kind.dtype}/{kind.ndim}/{kind.layout}{'' if kind.mutable else '/r'}"
    return str(kind)


def called_by_a_study(folder):
    """Each entry of the list, with the seconds that it took to compile or to load."""
    from numba.core.dispatcher import Dispatcher

    from reviewfit import sample
    from reviewfit.cli.main import main
    from reviewfit.workflow.engine import kernels, worker
    from reviewfit.workflow.engine.workers import WORKERS
    from reviewfit.workflow.plan import survey

    seconds, compile_for = {}, Dispatcher._compile_for_args

    def noting(kernel, *arguments):
        started = time.process_time()
        compiled = compile_for(kernel, *arguments)
        name = [kernel.py_func.__module__, kernel.py_func.__name__]
        entry = " ".join([*name, *map(written, map(kernel.typeof_pyval, arguments))])
        seconds[entry] = time.process_time() - started
        return compiled

    Dispatcher._compile_for_args = noting
    survey._ONE_SHARD_MEGABYTES = 0
    WORKERS.start = lambda: None
    WORKERS.run = lambda job, progress: worker.run(job)
    WORKERS.call = lambda name, *arguments, **options: pkgutil.resolve_name(name)(
        *arguments, **options
    )
    kernels.missing = list  # so that no kernel is compiled before the study calls it
    with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        reviews = sample()[["rating", "text"]]
        reviews.loc[0, "text"] = "the " * 300  # so that one shard's counts take two bytes
        reviews.to_csv("reviews.csv", index=False)
        assert main(["run", "reviews.csv", "--encoder", "none", "-j1", "--until", "examples"]) == 0
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if "--check" in sys.argv:
            from reviewfit.workflow.engine.kernels import LISTED

            if stale := called_by_a_study(scratch).keys() ^ set(json.loads(LISTED.read_text())):
                sys.exit(f"Run tools/list_kernels.py. The list differs in {sorted(stale)}.")
        else:
            os.environ["NUMBA_CACHE_DIR"] = scratch  # empty, so that the times are of compiling
            costs = called_by_a_study(scratch)
            from reviewfit.workflow.engine.kernels import LISTED

            LISTED.write_text(json.dumps(sorted(costs, key=costs.get)[::-1], indent=0) + "\n")
            print(f"{len(costs)} kernels took {sum(costs.values()):.0f} s to compile.")
