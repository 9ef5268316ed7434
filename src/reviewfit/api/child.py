"""The process in which `reviewfit.run` runs Snakemake.

It reads a pickled Request from standard input, and writes any error's message to the file that its
argument names.
"""

import pickle
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from reviewfit.config.grid import StudyConfig
from reviewfit.errors import UserError
from reviewfit.workflow.engine.workers import WORKERS


@dataclass(frozen=True)
class FileRequest:
    location: str
    output: str
    keys: dict[str, object]  # of the dataset
    encoder: str | None


@dataclass(frozen=True)
class Request:
    work: StudyConfig | FileRequest
    cores: int | None
    progress: bool

    def execute(self) -> None:
        WORKERS.start()
        # `reviewfit.run` imports this module too, and must not load Snakemake.
        from reviewfit.workflow.engine.launch import run_study, snakemake_options
        from reviewfit.workflow.quickstart.one_file import run_file

        options = snakemake_options([] if self.cores is None else ["--cores", str(self.cores)])
        options = replace(options, describes_on="stderr")  # with the progress
        if isinstance(work := self.work, FileRequest):
            run_file([work.location], work.output, work.keys, options, work.encoder)
        else:
            run_study(work, options)


if __name__ == "__main__":
    try:
        pickle.load(sys.stdin.buffer).execute()
    except (UserError, OSError, KeyboardInterrupt) as error:
        Path(sys.argv[1]).write_text(str(error) or "The run was stopped.", encoding="utf-8")
        sys.exit(1)
