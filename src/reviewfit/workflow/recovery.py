"""Keeping an output folder sound: one run at a time, no scraps, and nothing out of date."""

import fcntl
import glob
import os
from pathlib import Path
from typing import IO

from reviewfit.errors import UserError
from reviewfit.files import PARTIAL_SUFFIX
from reviewfit.workflow.nodes import Node
from reviewfit.workflow.outputs import NODE, OutputPaths
from reviewfit.workflow.receipts import read_receipt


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


def is_out_of_date(node: Node, fingerprint: str, paths: OutputPaths) -> bool:
    """Whether a node must run again although Snakemake may find its files in order.

    Snakemake's own records belong to a working folder, and may be deleted. The job's log stays with
    its outputs, and says what they were made from.
    """
    outputs = paths.of(node.rule, node.name)
    receipt = read_receipt(paths.log(node.rule, node.name))
    if receipt is None or not receipt.sizes:  # a digest in the name still vouches for the settings
        return node.has_fixed_name and any(map(os.path.exists, outputs.values()))
    stored = [(name, path) for name, path in outputs.items() if paths.is_stored(path)]
    return receipt.fingerprint != fingerprint or any(receipt.finds_truncated(*f) for f in stored)
