"""Keeping an output folder sound: one run at a time, no scraps, no truncated files."""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX, read_log
from reviewfit.workflow.nodes import OUTPUTS, Node

_OWN_FOLDERS = ("nodes", "models", "logs", "tables", "figures", "terms", "transfer", "profiles")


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


def remove_scraps(output: Path) -> None:
    """Delete the unfinished files of jobs that were killed."""
    ending = f".[0-9]*{PARTIAL_SUFFIX}"  # as `atomic` names them
    at_top = [name for own in OUTPUTS.values() for name in own.values() if "/" not in name]
    patterns = [f".{name}{ending}" for name in at_top]
    patterns += [f"{folder}/**/.*{ending}" for folder in _OWN_FOLDERS]
    for scrap in [scrap for pattern in patterns for scrap in output.glob(pattern)]:
        scrap.unlink(missing_ok=True)


def truncated(nodes: Iterable[Node]) -> list[Path]:
    """Nodes' files and models that are shorter than when they were written."""
    files = []
    for node in nodes:
        for output, size in read_log(node.log).get("sizes", {}).items():
            path = node.outputs.get(output, "")
            if path not in node.presented and os.path.isfile(path) and os.path.getsize(path) < size:
                files.append(Path(path))
    return files
