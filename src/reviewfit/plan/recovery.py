"""Keeping an output folder sound: one run at a time, no scraps, no truncated files."""

import fcntl
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX, read_log
from reviewfit.plan.nodes import Node

_OWN_FOLDERS = ("nodes", "models", "logs", "tables", "figures", "terms", "transfer", "profiles")


def claim(output: Path) -> IO[str]:
    """Lock the folder for as long as the returned file is open. A killed run leaves no lock."""
    output.mkdir(parents=True, exist_ok=True)
    lock = (output / ".lock").open("w")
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
    scraps = f".*{PARTIAL_SUFFIX}"
    for scrap in (
        *output.glob(scraps),
        *(s for f in _OWN_FOLDERS for s in (output / f).rglob(scraps)),
    ):
        scrap.unlink(missing_ok=True)


def truncated(nodes: Iterable[Node]) -> list[Path]:
    """Outputs that are shorter than when they were written."""
    files = []
    for node in nodes:
        for output, size in read_log(node.log).get("sizes", {}).items():
            path = Path(node.outputs.get(output, ""))
            if path.is_file() and path.stat().st_size < size:
                files.append(path)
    return files
