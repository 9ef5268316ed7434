"""The one error type for what a user can mend."""

import difflib
import re
import shlex
from collections.abc import Iterable


class UserError(Exception):
    """Bad input or settings. The message is a sentence that names the cause and the cure."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, with a space in front, or nothing."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean `{by_lower[nearest[0]]}`?" if nearest else ""


def option(key: str, *values: object) -> str:
    """A dataset key as a command-line option, ready to be pasted into a shell."""
    words = " ".join(shlex.quote(str(value)) for value in values)
    gap = "=" if re.match(r"'?-[^\d]", words) else " "  # or it would be taken for another option
    return f"--{key.replace('_', '-')}{gap}{words}"
