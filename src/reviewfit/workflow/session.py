"""What `reviewfit run` and the Snakefile tell each other, as both are in one process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reviewfit.progress import Stream
from reviewfit.workflow.outputs import Plan


@dataclass
class Session:
    secrets: dict[str, str] = field(default_factory=dict)  # of URLs that the config has concealed
    on_planned: Callable[[Plan], None] = lambda plan: None  # the plan would harm no file
    on_start: Callable[[], None] = lambda: None  # the first job is about to start
    full_log: bool = False  # show Snakemake's own account, in place of the progress
    describes_on: Stream | None = None  # how each dataset was read, once that is known
    plan: Plan | None = None
    erase_bar: Callable[[], None] = lambda: None  # the closing text is about to be printed


_sessions = [Session()]  # under plain Snakemake, this one stays


def current_session() -> Session:
    return _sessions[-1]


@contextmanager
def in_session(session: Session) -> Iterator[None]:
    _sessions.append(session)
    try:
        yield
    finally:
        _sessions.pop()
