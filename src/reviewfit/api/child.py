"""The process in which `reviewfit.run` runs Snakemake.

It reads the pickled arguments of `execute` from standard input, and writes any error's message to
the file that its argument names.
"""

import pickle
import pkgutil
import sys
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.workflow.engine.workers import WORKERS


def execute(function: str, arguments: tuple[object, ...], cores: int | None) -> None:
    WORKERS.start()  # the workers' libraries load on another core while Snakemake is imported
    from reviewfit.workflow.engine.launch import parse_invocation

    invocation = parse_invocation([] if cores is None else ["--cores", str(cores)])
    invocation.describes_on = "stderr"  # with the progress
    pkgutil.resolve_name(function)(invocation, *arguments)


if __name__ == "__main__":
    try:
        execute(*pickle.load(sys.stdin.buffer))
    except (UserError, OSError, KeyboardInterrupt) as error:
        Path(sys.argv[1]).write_text(str(error) or "The run was stopped.", encoding="utf-8")
        sys.exit(1)
