"""What `reviewfit run` and the Snakefile tell each other, as both are in the same process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from reviewfit.progress import Stream
from reviewfit.workflow.folder.paths import Plan


@dataclass
class RunContext:
    secrets: dict[str, str] = field(default_factory=dict)  # complete URLs, by their concealed forms
    on_planned: Callable[[Plan], None] = lambda plan: None  # once the plan is known to be harmless
    on_start: Callable[[], None] = lambda: None  # before the first job
    full_log: bool = False  # show Snakemake's own log in place of the progress
    describes_on: Stream | None = None  # where to print how each dataset was read
    plan: Plan | None = None
    erase_bar: Callable[[], None] = lambda: None  # before the closing text is printed


_contexts = [RunContext()]  # plain Snakemake uses this first one


def current_context() -> RunContext:
    return _contexts[-1]


@contextmanager
def using_context(context: RunContext) -> Iterator[None]:
    _contexts.append(context)
    try:
        yield
    finally:
        _contexts.pop()
