"""Progress reports from long computations."""

import sys
import time
from collections.abc import Callable
from typing import Literal

# A callback that takes a short state, such as `20,000 rows`. It may be called at any rate.
Progress = Callable[[str], None]
Stream = Literal["stdout", "stderr"]


def silent(state: str) -> None:
    """Ignore a progress report."""


def throttled(show: Progress, interval: float = 10.0) -> Progress:
    """Return a callback that shows at most one state every `interval` seconds, with the time.

    In a long computation, the interval grows to half a minute.
    """
    started = shown = time.monotonic()

    def progress(state: str) -> None:
        nonlocal shown
        if (now := time.monotonic()) - shown >= max(interval, min((now - started) / 10, 30)):
            shown = now
            show(f"{state} ({now - started:.0f} s)")

    return progress


def printed(title: str) -> Progress:
    return throttled(lambda state: print(f"  {title}: {state}", file=sys.stderr))
