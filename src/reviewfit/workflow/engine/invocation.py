"""What a command and the Snakefile tell each other, as both are in the same process."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

from reviewfit.progress import Stream
from reviewfit.workflow.folder.paths import Plan


@dataclass
class Invocation:
    """One use of Snakemake: its command line, and what happens as it runs."""

    current: ClassVar["Invocation"]

    words: list[str] = field(default_factory=list)
    runs_jobs: bool = True
    full_log: bool = False  # show Snakemake's own log in place of the progress
    targets: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)  # rules and files after options such as --until
    cores: int | None = None  # if given as a number
    directory: str = ""  # the working folder, if it is not the current one
    describes_on: Stream | None = None  # where to print how each dataset was read
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # URLs, by concealed form

    on_planned: Callable[[], None] = lambda: None  # once the plan is known to be harmless
    on_start: Callable[[], None] = lambda: None  # before the first job
    erase_bar: Callable[[], None] = lambda: None  # before the closing text is printed
    plan: Plan | None = None
    errors: list[str] = field(default_factory=list)  # messages for the user


Invocation.current = Invocation()  # plain Snakemake uses this one
