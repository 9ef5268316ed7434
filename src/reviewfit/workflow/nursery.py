"""The process that workers are forked from: `python -m reviewfit.workflow.nursery FD [--preload]`.

Importing the libraries and loading the kernels takes longer than most jobs of a small study. Here
that is done once for all workers, which also share the memory. It runs no job and starts no thread,
so it is safe to fork.

It is sent None and a descriptor, and answers with the id of a worker that serves there. Sent such
an id, it waits for that worker and answers with its exit status.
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

from reviewfit.workflow import worker
from reviewfit.workflow.code import RULES

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # a figure makes many, and few are garbage before it is saved


def serve(connection: Connection, preload: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends all without a traceback
    signal.signal(signal.SIGTERM, _end)
    gc.disable()  # what is loaded here is kept, so looking for garbage would only cost time
    with suppress(EOFError, ConnectionError):  # the run is over, or was killed
        if preload:
            _load_kernels()
            if connection.poll():  # a look at the data needs no more, and the plan waits for it
                _answer(connection)
            _load_stages()
        while True:
            _answer(connection)


def _end(*_: object) -> None:
    """With its workers, which nothing else may be there to collect."""
    for child in psutil.Process().children():
        child.kill()
        child.wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


def _load_kernels() -> None:
    with suppress(Exception):  # the job that needs what is broken reports it
        importlib.import_module("reviewfit.workflow.first_look")
        importlib.import_module("pandas")  # Arrow would, at each worker's first array
        importlib.import_module("reviewfit.workflow.kernels").load()


def _load_stages() -> None:
    with suppress(Exception):
        for rule in RULES[1:]:  # few studies download
            importlib.import_module(f"reviewfit.workflow.stages.{rule}")
        for module in ("scipy.optimize", "matplotlib.backends.backend_svg", "pyarrow.parquet"):
            importlib.import_module(module)


def _answer(connection: Connection) -> None:
    if (ended := connection.recv()) is not None:
        connection.send(os.waitstatus_to_exitcode(os.waitpid(ended, 0)[1]))
        return
    with Connection(recv_handle(connection)) as theirs:
        gc.freeze()
        if not (started := os.fork()):
            _become_worker(connection, theirs)
    connection.send(started)


def _become_worker(nursery: Connection, own: Connection) -> None:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        nursery.close()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        worker.serve(own)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), "--preload" in sys.argv)
