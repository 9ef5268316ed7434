"""The process that workers are forked from. Its arguments are a connection and `--preload`.

Importing the libraries and loading the kernels takes longer than most jobs of a small study. This
process does that once for all workers, which also share the memory. It runs no job and starts no
thread, so it is safe to fork. The fork server of `multiprocessing` is not used, because each of its
workers would import the main program, which is Snakemake, again.

When it receives None and a connection, it forks a worker and answers with the worker's process id.
When it receives a process id, it waits for that worker and answers with its exit status.
"""

import gc
import importlib
import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle

import psutil

from reviewfit.workflow.engine import worker
from reviewfit.workflow.plan.table import STAGES

# A figure creates many objects, and few of them are garbage before it is saved.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def serve(connection: Connection, preload: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # so that Ctrl-C prints no traceback
    signal.signal(signal.SIGTERM, _end_with_workers)
    gc.disable()  # everything that is loaded here is kept, so collecting would only cost time
    with suppress(EOFError, ConnectionError):  # the run is over, or was killed
        if preload:
            _load_kernels()
            if connection.poll():  # the plan is waiting for a preview, which needs nothing more
                _answer(connection)
            _load_stages()
        while True:
            _answer(connection)


def _end_with_workers(*_: object) -> None:
    for child in psutil.Process().children():
        child.kill()
        child.wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _load_kernels() -> None:
    with suppress(Exception):  # if something is broken, the job that needs it reports the error
        importlib.import_module("reviewfit.workflow.stages.preview")
        importlib.import_module("pandas")  # otherwise Arrow imports it in every worker
        importlib.import_module("reviewfit.workflow.engine.kernels").load_cached()


def _load_stages() -> None:
    stages = {stage.module for stage in STAGES.values()} - {"sources", "themes"}  # often unused
    with suppress(Exception):
        for module in sorted(stages):
            importlib.import_module(f"reviewfit.workflow.stages.{module}")
        for module in ("scipy.optimize", "matplotlib.backends.backend_svg", "pyarrow.parquet"):
            importlib.import_module(module)


def _answer(connection: Connection) -> None:
    if (pid := connection.recv()) is not None:
        connection.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        return
    with Connection(recv_handle(connection)) as worker_connection:
        gc.freeze()
        if not (pid := os.fork()):
            connection.close()
            _become_worker(worker_connection)
    connection.send(pid)


def _become_worker(connection: Connection) -> None:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        worker.serve(connection)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), "--preload" in sys.argv)
