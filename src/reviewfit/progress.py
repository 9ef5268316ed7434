"""How a long computation says where it is."""

import sys
import time
from collections.abc import Callable
from typing import Literal

# It is called with a few words, such as `20,000 rows`, as often as the caller likes.
Progress = Callable[[str], None]
Stream = Literal["stdout", "stderr"]


def silent(state: str) -> None:
    """The progress of a caller that wants none."""


def throttled(show: Progress, interval: float = 10.0) -> Progress:
    """Passes on at most one state every `interval` seconds, with the time since the start."""
    started = shown = time.monotonic()

    def progress(state: str) -> None:
        nonlocal shown
        if (now := time.monotonic()) - shown >= interval:
            shown = now
            show(f"{state} ({now - started:.0f} s)")

    return progress


def printed(title: str) -> Progress:
    return throttled(lambda state: print(f"  {title}: {state}", file=sys.stderr))
