"""The process in which `reviewfit.run` runs Snakemake.

It reads the pickled arguments of `execute` from standard input, and writes any error's message to
the file that its argument names.
"""

import pickle
import sys
from dataclasses import replace
from pathlib import Path

from reviewfit.config.grid import StudyConfig
from reviewfit.errors import UserError
from reviewfit.workflow.engine.workers import WORKERS

# A study, or the location, output folder, dataset keys and encoder of `run FILE`.
Work = StudyConfig | tuple[str, str, dict[str, object], str | None]


def execute(work: Work, cores: int | None) -> None:
    WORKERS.start()
    # `reviewfit.run` imports this module too, and must not load Snakemake.
    from reviewfit.workflow.engine.launch import run_study, snakemake_options
    from reviewfit.workflow.quickstart.one_file import run_file

    options = snakemake_options([] if cores is None else ["--cores", str(cores)])
    options = replace(options, describes_on="stderr")  # with the progress
    if isinstance(work, StudyConfig):
        run_study(work, options)
    else:
        location, output, keys, encoder = work
        run_file([location], output, keys, options, encoder)


if __name__ == "__main__":
    try:
        execute(*pickle.load(sys.stdin.buffer))
    except (UserError, OSError, KeyboardInterrupt) as error:
        Path(sys.argv[1]).write_text(str(error) or "The run was stopped.", encoding="utf-8")
        sys.exit(1)
