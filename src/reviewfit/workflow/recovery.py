"""Keeping an output folder sound: one run at a time, and no scraps."""

import fcntl
import glob
from pathlib import Path
from typing import IO

from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX
from reviewfit.workflow.outputs import NODE, OutputPaths


def claim(output: Path) -> IO[str]:
    """Lock the folder for as long as the returned file is open. A killed run leaves no lock."""
    output.mkdir(parents=True, exist_ok=True)
    lock = (output / ".lock").open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise UserError(
            f"Another run is writing to {output}. Wait for it to end, or choose another `output`."
        ) from None
    except OSError:  # a file system without locks: Snakemake's own lock still applies
        pass
    return lock


def remove_scraps(paths: OutputPaths) -> None:
    """Delete the unfinished files of jobs that were killed, which `atomic` named."""
    outputs = [pattern for own in paths.outputs.values() for pattern in own.values()]
    for pattern in map(Path, [*outputs, *paths.logs.values()]):
        name = glob.escape(pattern.name).replace(NODE, "*")
        for scrap in pattern.parent.glob(f".{name}.[0-9]*{PARTIAL_SUFFIX}"):
            scrap.unlink(missing_ok=True)
