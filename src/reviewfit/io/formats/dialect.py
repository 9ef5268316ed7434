"""Detecting how delimited text is written: its delimiter, its quoting and its header."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from reviewfit.arrays import Ints
from reviewfit.io.formats.grid import Header, Row, filled, find_header, usual_width
from reviewfit.io.input_file import InputFile, positions
from reviewfit.io.limits import MAX_COLUMNS, MAX_RECORD
from reviewfit.io.ratings import is_rating
from reviewfit.io.records import PREVIEW_ROWS

NO_DELIMITER = "\x1f"  # for a single column
_DELIMITERS = "\t;|,"  # of two that fit equally, the one that is rarer in prose
_SURVEYED_ROWS = 200
_QUOTE = ord('"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool
    header: Header
    rows: Sequence[Row]  # the first ones, from the top of the file
    skipped_lines: int  # above the first row of data

    @property
    def format(self) -> str:
        if self.delimiter == NO_DELIMITER and not self.header.named:
            return "lines"
        return "tsv" if self.delimiter == "\t" else "csv"


def detect_dialect(input_file: InputFile) -> Dialect:
    source = input_file.source
    lines = [line.decode() + "\n" for line in input_file.head_lines]
    if source.format == "lines":
        rows = [[line] for line in lines[:PREVIEW_ROWS]]
        return Dialect(NO_DELIMITER, False, Header(["1"], False, 0, 0, 0), rows, 0)
    if stated := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE):
        return _dialect(lines[1:], stated[1], input_file, PREVIEW_ROWS, above=1)
    delimiters = "\t" if source.format == "tsv" else _DELIMITERS
    best = max((_dialect(lines, d, input_file, _SURVEYED_ROWS) for d in delimiters), key=_fit)
    single = len(best.header.names) == 1 or not (source.labelled or _is_table(best))
    return _dialect(lines, NO_DELIMITER if single else best.delimiter, input_file, PREVIEW_ROWS)


def _dialect(
    lines: Sequence[str], delimiter: str, input_file: InputFile, limit: int, above: int = 0
) -> Dialect:
    quoted = delimiter not in ("\t", NO_DELIMITER) or _is_quoted(lines, delimiter, input_file)
    found = list(islice(split_rows(lines, delimiter, quoted, input_file.complete), limit))
    rows = [row for _, row in found]
    header = find_header(rows, input_file.source)
    starts = [start for start, _ in found]
    # What follows the last whole row is the end of the head, or a row that runs past it.
    starts.append(starts[-1] + 1 + sum(cell.count("\n") for cell in rows[-1]) if rows else 0)
    return Dialect(delimiter, quoted, header, rows, above + starts[header.first_row])


def _fit(dialect: Dialect) -> tuple[bool, int, float, bool]:
    width = len(dialect.header.names)
    rows = [row for row in dialect.rows[dialect.header.first_row :] if filled(row)]
    fitting = [row for row in rows if len(row) == width]
    rated = bool(fitting) and any(map(is_rating, fitting[0]))
    return width > 1, dialect.header.roles, len(fitting) / max(len(rows), 1), rated


def _is_table(dialect: Dialect) -> bool:
    """Whether a file to be scored has columns, and is not prose that happens to hold commas."""
    if dialect.header.roles >= 2 and (dialect.header.titles == 0 or _fit(dialect)[2] > 0.9):
        return True
    rows = [row for row in dialect.rows if filled(row)]
    if any(len(row) != len(dialect.header.names) for row in rows):
        return False
    prose = any(cell.startswith(" ") for row in rows for cell in row[1:])
    rated = any(all(map(is_rating, column)) for column in zip(*rows, strict=True))
    return dialect.delimiter == "\t" or rated or (len(rows) > 2 and not prose)


def _is_quoted(lines: Sequence[str], delimiter: str, input_file: InputFile) -> bool:
    """Tab-separated files and single columns often have no quoting: a quote is then text."""
    regular = regular_quotes("".join(lines).encode(), delimiter)
    plain = [line.split(delimiter, MAX_COLUMNS) for line in lines if line.strip()]
    width = usual_width(plain)
    one_row_a_line = sum(len(row) == width for row in plain) >= 0.99 * len(plain)
    if regular is None or (len(regular) % 2 and input_file.complete):
        return not one_row_a_line
    spans_lines = any(line.count('"') % 2 for line in lines)
    return not (spans_lines and width > 1 and all(len(row) == width for row in plain))


def regular_quotes(data: bytes, delimiter: str) -> Ints | None:
    """Where the quotes are, if each opens a field, closes one, or is doubled inside one."""
    codes = np.frombuffer(data, np.uint8)
    quotes = positions(data, lambda some: some == _QUOTE)
    beside = np.concatenate((codes[quotes[0::2] - 1], codes[quotes[1::2] + 1]))
    # The data ends with a line feed, which also stands in for the byte before its start.
    return quotes if np.isin(beside, [_QUOTE, ord("\n"), ord(delimiter)]).all() else None


def split_rows(
    lines: Sequence[str], delimiter: str, quoted: bool, final: bool
) -> Iterator[tuple[int, Row]]:
    """Each row with the index of its first line. Unless `final`, an open last row is left out.

    A quote that is not closed properly is taken for text, so that it swallows no other rows.
    """
    start = 0
    while start < len(lines):
        line = lines[start]
        if not quoted or '"' not in line:
            yield start, line[:-1].split(delimiter, MAX_COLUMNS)
            start += 1
            continue
        rest = (lines[n] for n in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
        try:
            yield start, _narrowed(_next_row(reader), delimiter)
            start += reader.line_num
        except csv.Error as error:
            if not final and "end of data" in str(error):
                return
            yield start, _narrowed(_loosely(line[:-1], delimiter), delimiter)
            start += 1


def _next_row(reader: Iterator[Row]) -> Row:
    """The limit on a cell's size is global to `csv`, so it is raised for this call alone."""
    limit = csv.field_size_limit(4 * MAX_RECORD)
    try:
        return next(reader)
    finally:
        csv.field_size_limit(limit)


def _narrowed(row: Row, delimiter: str) -> Row:
    """The cells past the last column that is allowed become one."""
    return (
        [*row[:MAX_COLUMNS], delimiter.join(row[MAX_COLUMNS:])] if len(row) > MAX_COLUMNS else row
    )


def _loosely(line: str, delimiter: str) -> Row:
    """One line with irregular quotes: escaped by a backslash, padded, or not escaped at all."""
    mark = re.escape(delimiter)
    cells = re.finditer(rf'(?:^|{mark})(?: *"(.*?)(?<!\\)" *(?={mark}|$)|([^{mark}]*))', line)
    return [cell[2] if cell[1] is None else re.sub(r'\\"|""', '"', cell[1]) for cell in cells]
