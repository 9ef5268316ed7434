"""Write a table as CSV, Markdown, LaTeX or plain text, with users' text escaped."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from reviewfit.config.points import Value

Row = dict[str, Value]  # of a CSV file, by column

CHOSEN = "†"  # marks the point that the validation rows chose
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?([eE][-+]?\d+)?")
_RIGHT_ALIGNED = re.compile(r"$|[-+<≥]?\d|all\b")
_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # after \\ they would be options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": "",
    "“": "``",
    "”": "''",
    CHOSEN: r"$\dagger$",
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "≤": r"$\leq$",
    "−": "$-$",
    "×": r"$\times$",
    "→": r"$\to$",
    "Δ": r"$\Delta$",
    "λ": r"$\lambda$",
    "…": r"\dots{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "‖w‖₂": r"$\|w\|_2$",
}
_SHRINK_TO_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
)
_MINUS = re.compile(r"(?<!\S)-(?=\d)")
# Matches the characters that pdfLaTeX cannot typeset without a package.
_BEYOND_PDFLATEX = re.compile("[^ -~…À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ăĆ-ďĒ-ėĚ-ĥĨ-ĭİıĹ-ľŁ-ňŌ-ťŨ-űŴ-ž]")


@dataclass(frozen=True)
class Table:
    """A table for display, with its cells already formatted."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # notes that LaTeX keeps as comments

    @property
    def all_notes(self) -> list[str]:
        return [*self.notes, *self.asides]

    @property
    def numeric(self) -> list[bool]:
        """Return whether each column contains numbers, and so is right-aligned."""
        columns = range(len(self.header))
        return [all(_RIGHT_ALIGNED.match(row[i]) for row in self.rows) for i in columns]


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
    lines += [line(map(markdown_text, row)) for row in table.rows]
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


def _escape(text: str) -> str:
    line = " ".join(text.split())
    return re.sub("|".join(map(re.escape, _ESCAPES)), lambda match: _ESCAPES[match[0]], line)


def _escape_term(term: str) -> str:
    """Escape a term. Under pdfLaTeX, an unsupported character appears as its code point."""

    def with_fallback(match: re.Match[str]) -> str:
        return rf"\ifdefined\Umathchar {match[0]}\else {{[}}U+{ord(match[0]):04X}{{]}}\fi{{}}"

    return _BEYOND_PDFLATEX.sub(with_fallback, _escape(term))


def latex(table: Table) -> str:
    """Return a tabular and its notes to `\\input` in a `table`. With graphicx it shrinks to fit."""
    numeric = table.numeric

    def line(cells: list[str]) -> str:
        return _row(
            _MINUS.sub("$-$", _escape(cell)) if is_number else _escape(cell)
            for cell, is_number in zip(cells, numeric, strict=True)
        )

    lines = [line(table.header), r"\hline", *map(line, table.rows)]
    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    return _boxed(alignment, lines, table.notes, table.asides)


def latex_grid(
    blocks: dict[str, list[str]], across: int, notes: list[str], asides: list[str]
) -> str:
    """Return the terms in rows of `across`. If there are several blocks, each gets a heading."""
    lines: list[str] = []
    for name, terms in blocks.items():
        if len(blocks) > 1:
            lines += [r"\hline"] * bool(lines)
            lines.append(_row([rf"\multicolumn{{{across}}}{{l}}{{\emph{{{_escape(name)}}}}}"]))
        rows = (terms[first : first + across] for first in range(0, len(terms), across))
        lines += [_row(map(_escape_term, row)) for row in rows]
    return _boxed("l" * across, lines, notes, asides)


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _boxed(alignment: str, rows: list[str], notes: list[str], asides: list[str]) -> str:
    lines = [
        *(f"% {' '.join(aside.split())}" for aside in asides),
        r"\begingroup\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.2}",
        rf"\sbox0{{\begin{{tabular}}{{{alignment}}}",
        *(r"\hline", *rows, r"\hline"),
        *(r"\end{tabular}}%", _SHRINK_TO_FIT, r"\noindent\usebox0"),
        r"\par\smallskip\raggedright\scriptsize",
        *(rf"{_escape(note)}\par" for note in notes),
        r"\endgroup",
    ]
    return "\n".join(lines) + "\n"
