"""Messages for a job or a run that failed: what failed, the likely cause, and what to do."""

import errno
import signal
from pathlib import Path

from reviewfit.errors import UserError
from reviewfit.workflow.stages.job import Job

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_LESS_MEMORY = "Run fewer jobs at once (`-j 1`), lower `ngrams` or `sample`, or free some memory."
_KEPT = "run again: finished work is kept."


def job_error(error: Exception, job: Job[object]) -> str:
    """Return the message for an exception in a stage."""
    if isinstance(error, MemoryError):
        return f"Memory ran out in the job `{job.title}`. {_LESS_MEMORY}"
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return (
            f"The disk has no room for `{job.title}` in {job.paths.folder}. Free some space, as "
            f"with `reviewfit clean`, and {_KEPT}"
        )
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError):
        return f"The job `{job.title}` failed: {error}."
    return (
        f"The job `{job.title}` failed with {type(error).__name__}: {error}. That is likely a "
        f"fault in reviewfit. Its log has the traceback: see {Path(job.paths.folder, 'logs')}."
    )


def death_error(status: int, title: str) -> str:
    """Return the message for a worker that ended in the middle of its work."""
    if status == -signal.SIGKILL:
        return f"{title} was killed, most likely because memory ran out. {_LESS_MEMORY}"
    if status in (-signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP):
        return f"{title} was stopped from outside. You can {_KEPT}"
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return (
        f"{title} crashed ({cause}). Run again. If it crashes again, delete nodes/ in the output "
        "folder or reinstall reviewfit."
    )


def system_error(error: OSError) -> str | None:
    """Return the message for a common error outside any job, or None for an unusual one."""
    path = Path(error.filename) if isinstance(error.filename, str | Path) else None
    in_records = path is None or ".snakemake" in path.parts
    if error.errno in _NO_ROOM:
        what = "Snakemake's records in .snakemake/, in the working folder" if in_records else path
        return f"The disk has no room for {what}. Free some space and {_KEPT}"
    if error.errno in _READ_ONLY and in_records:
        return (
            f"The working folder {Path.cwd()} is read-only, and Snakemake keeps its records there, "
            "in .snakemake/. Run from a folder that you can write to."
        )
    if error.errno in _READ_ONLY:
        return f"{path} cannot be used: {error.strerror}. Change its permissions, or use another."
    return None
