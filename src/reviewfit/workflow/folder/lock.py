"""Keeping a second run out of an output folder, and cleaning up after a run that was killed."""

import fcntl
import glob
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX
from reviewfit.workflow.folder.paths import NODE, OutputPaths


@contextmanager
def locked(output: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The lock of a run that was killed blocks nobody."""
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        file = stack.enter_context((output / ".lock").open("a"))
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(_busy_message(output)) from None
        except OSError:  # some network file systems do not support flock
            stack.enter_context(_locked_by_marker(output))
        yield


@contextmanager
def _locked_by_marker(output: Path) -> Iterator[None]:
    """Lock the folder by creating a file that names this host and process."""
    marker, host = output / ".lock-owner", socket.gethostname()
    with suppress(FileNotFoundError, ValueError):
        owner_host, owner = marker.read_text().split()
        if owner_host == host and not psutil.pid_exists(int(owner)):
            marker.unlink()
    try:
        with marker.open("x") as file:
            file.write(f"{host} {os.getpid()}\n")
    except FileExistsError:
        raise UserError(f"{_busy_message(output)} If it has ended, delete {marker}.") from None
    try:
        yield
    finally:
        marker.unlink(missing_ok=True)


def _busy_message(output: Path) -> str:
    return f"Another run is writing to {output}. Wait for it to end, or choose another `output`."


def remove_partial_files(paths: OutputPaths) -> None:
    """Delete the temporary files that `files.atomic` left in jobs that were killed."""
    outputs = [pattern for by_name in paths.outputs.values() for pattern in by_name.values()]
    for pattern in map(Path, [*outputs, *paths.logs.values()]):
        name = glob.escape(pattern.name).replace(NODE, "*")
        for partial in pattern.parent.glob(f".{name}.[0-9]*{PARTIAL_SUFFIX}"):
            partial.unlink(missing_ok=True)
