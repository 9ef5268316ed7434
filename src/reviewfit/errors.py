"""The error type for problems that a user can fix, and helpers for its messages."""

import difflib
import re
import shlex
from collections.abc import Iterable


class UserError(Exception):
    """Bad input or settings. The message names the cause and says what to do."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the choice most similar to `word`, or an empty string."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean `{by_lower[nearest[0]]}`?" if nearest else ""


def option(key: str, *values: object) -> str:
    """Return a dataset key as a command-line option that can be pasted into a shell."""
    words = " ".join(shlex.quote(str(value)) for value in values)
    gap = "=" if re.match(r"'?-[^\d]", words) else " "  # `-x` would look like another option
    return f"--{key.replace('_', '-')}{gap}{words}"
