"""Progress lines for long stages. Whole lines, because several jobs share one terminal."""

import sys
import time


class Progress:
    """Call it as often as you like: it prints at most one line every `interval` seconds."""

    def __init__(self, title: str, interval: float = 10.0) -> None:
        self.title = title
        self.interval = interval
        self.started = self.shown = time.monotonic()

    def __call__(self, state: str) -> None:
        now = time.monotonic()
        if now - self.shown >= self.interval:
            self.shown = now
            print(f"  {self.title}: {state} ({now - self.started:.0f} s)", file=sys.stderr)
