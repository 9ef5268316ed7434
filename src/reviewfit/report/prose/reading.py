"""Descriptions of how a dataset was read, for `inspect`, the start of a run and the page."""

import textwrap
from collections.abc import Iterator

from reviewfit.corpus.accounting import Account


def _scale_phrase(account: Account) -> str:
    low, high = account.scale
    if account.classes:
        return f"{len(account.classes)} unordered classes"
    return f"{account.kind}, {low:g} to {high:g}; above {(low + high) / 2:g} is positive"


def reading_sentence(account: Account) -> str:
    encoding = f" ({account.encoding})" if account.encoding else ""
    label = f"the label in `{account.label}` ({_scale_phrase(account)})"
    return (
        f"Read as {account.format}{encoding}, with the text in `{account.text_columns}` and "
        f"{'no ratings' if account.kind == 'unrated' else label}. Of {account.read:,} rows, "
        f"{account.kept:,} are kept."
    )


def choice_lines(account: Account) -> Iterator[str]:
    yield f"text      {printable(account.text_columns or '(none)', 400)}"
    label = f"{printable(account.label or '', 400)} ({_scale_phrase(account)})"
    yield f"label     {'(unrated)' if account.kind == 'unrated' else label}"


def count_line(account: Account) -> str:
    dropped = account.read - account.kept
    return f"read {account.read:,} = kept {account.kept:,} + dropped {dropped:,}"


def drop_reasons(account: Account) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in account.dropped.items())


def note_lines(note: str) -> str:
    """Wrap a note for the terminal, but never inside backticks, so that options can be pasted."""
    parts = printable(note, 10_000).split("`")
    parts[1::2] = [quoted.replace(" ", "\0") for quoted in parts[1::2]]
    lines = textwrap.fill("`".join(parts), 100, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def opening_text(dataset: str, account: Account) -> str:
    reasons = drop_reasons(account)
    lines = [f"dataset   {dataset}", f"format    {account.format}", *choice_lines(account)]
    lines.append(f"rows      {count_line(account)}" + (f" ({reasons})" if reasons else ""))
    return "\n".join([*lines, *map(note_lines, account.notes), ""])


def printable(text: str, width: int) -> str:
    """Return the text as one line of at most `width` characters, without control characters."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * width]).split())
    return line if len(line) <= width else line[: width - 3] + "..."
