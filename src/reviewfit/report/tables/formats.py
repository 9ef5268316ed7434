"""Writing a table as CSV, Markdown or plain text, with users' text escaped."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from reviewfit.config.keys import Value

Row = dict[str, Value]  # of a CSV file, by column

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Table:
    """A table for display, with its cells already formatted."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    strong: frozenset[int] = frozenset()  # the rows that are set in bold
    asides: list[str] = field(default_factory=list)  # notes that LaTeX keeps as comments

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *self.asides]

    @property
    def numeric(self) -> list[bool]:
        """Return whether each column contains numbers, and so is right-aligned."""
        return [
            all(re.match(r"$|[-+<≥\d]|all\b", row[i]) for row in self.rows)
            for i in range(len(self.header))
        ]


def csv_cell(value: Value) -> str:
    """Return the value at full precision, with a `'` before text that looks like a formula."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return "'" + value
    return str(value)


def csv_cell_text(cell: str) -> str:
    """Return the original text of a cell, without the `'` that `csv_cell` added."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


@dataclass(frozen=True)
class NewlineEnded:
    """A file that ends CSV rows with LF. With `lineterminator`, `csv` would not quote a CR."""

    file: TextIO

    def write(self, row: str) -> None:
        self.file.write(row.removesuffix("\r\n") + "\n")


def csv_text(records: Sequence[Row], columns: Iterable[str] | None = None) -> str:
    names, text = list(columns or records[0]), io.StringIO()
    writer = csv.writer(NewlineEnded(text))
    writer.writerow(names)
    writer.writerows([csv_cell(record.get(name)) for name in names] for record in records)
    return text.getvalue()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def markdown(table: Table, level: int = 1) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"{'#' * level} {markdown_text(table.title)}", ""]
    lines.append(line(map(markdown_text, table.header)))
    lines.append(line("--:" if numeric else ":--" for numeric in table.numeric))
    for number, row in enumerate(table.rows):
        bold = "**" if number in table.strong else ""
        lines.append(line(cell and f"{bold}{markdown_text(cell)}{bold}" for cell in row))
    notes = [f"- {markdown_text(note.replace('`', ''))}" for note in table.all_notes]
    return "\n".join([*lines, *([""] if notes else []), *notes, ""])


def plain_text(table: Table) -> str:
    rows = [table.header, *table.rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    aligners = [str.rjust if numeric else str.ljust for numeric in table.numeric]
    lines = []
    for row in rows:
        cells = zip(aligners, row, widths, strict=True)
        lines.append("  ".join(align(cell, width) for align, cell, width in cells).rstrip())
    return "\n".join(lines)
