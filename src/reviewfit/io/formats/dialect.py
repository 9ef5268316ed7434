"""Detecting how delimited text is written: its delimiter, its quoting and its header."""

import re
from dataclasses import replace
from itertools import islice
from typing import Literal

from reviewfit.config.specs import Source
from reviewfit.io.evidence import is_number, share
from reviewfit.io.formats.grid import Row, filled, preview_table, usual_width
from reviewfit.io.formats.quoting import doubled, regular_quotes, split_rows
from reviewfit.io.headings import roles
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.layouts import CLASS_COLUMN
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import Layout, Preview
from reviewfit.io.ratings import is_rating
from reviewfit.io.records import PREVIEW_ROWS

NO_DELIMITER = "\x1f"  # for a single column
_DELIMITERS = "\t;|,"  # of two that fit equally, the one that is rarer in prose
_SURVEYED_ROWS = 200


def detect_dialect(file: InputFile, given: Source) -> Preview:
    data = file.head_lines.data
    if given.format == "lines":
        lines = data.decode().split("\n")[:-1][:PREVIEW_ROWS]
        return Preview({"1": lines}, Layout(["1"], False, delimiter=NO_DELIMITER))
    if stated := re.match(rb'(?i)"?sep=([ -~\t])"?[,;\t ]*\n', data):
        return _read(file, given, stated[1].decode(), PREVIEW_ROWS, skip=stated.end())[0]
    spaced = " " * bool(re.match(rb'("[^"\n]*" )+"[^"\n]*"\n"', data))  # as R's write.table
    marks = "\t" if given.format == "tsv" else _DELIMITERS + spaced
    present = [mark for mark in marks if mark.encode() in data]
    line = data[: data.index(b"\n")].decode()
    first = [mark for mark in present if mark in line]
    # If one alone parts a text's name from a label's, no other needs to be tried.
    if len(first) == 1 and roles(line.split(first[0], MAX_COLUMNS), given) == 3:
        table, rows = _read(file, given, first[0], PREVIEW_ROWS)
        if _fit(table, rows, given) > (True, 3, 0.9):
            return table
    tried = [_read(file, given, delimiter, _SURVEYED_ROWS) for delimiter in present or marks[-1]]
    best, rows = max(tried, key=lambda found: _fit(found[0], found[1], given))
    labelled = given.labelled and CLASS_COLUMN not in file.naming.columns
    if len(best.columns) == 1 or not (labelled or _is_table(best, rows, given)):
        return _read(file, replace(given, labelled=labelled), NO_DELIMITER, PREVIEW_ROWS)[0]
    whole = len(rows) < _SURVEYED_ROWS / 2 and len(file.head_lines.offsets) < _SURVEYED_ROWS
    return best if whole else _read(file, given, best.layout.delimiter, PREVIEW_ROWS)[0]


def _read(
    file: InputFile, given: Source, delimiter: str, limit: int, skip: int = 0
) -> tuple[Preview, list[Row]]:
    """The head as it would be with this delimiter, and its rows of data."""
    data = file.head_lines.data[skip:]
    layout = Layout(delimiter=delimiter, quoting=_quoting(data, delimiter, file.complete))
    text = (doubled(data) if layout.quoting == "backslash" else data).decode()
    found = list(islice(split_rows(text, layout, file.complete), limit))
    rows: list[Row] = [cells for _, cells in found]
    if _has_row_names(rows):
        rows[0] = ["", *rows[0]]
    table = preview_table(rows, given, file.name)
    above = bool(skip) + sum(lines for lines, _ in found[: table.layout.above])
    layout = replace(layout, header=table.layout.header, named=table.layout.named, above=above)
    return replace(table, layout=layout), [r for r in rows[table.layout.above :] if filled(r)]


def _has_row_names(rows: list[Row]) -> bool:
    """R writes a name before each row, and no heading above those."""
    data = [row for row in rows[1:] if filled(row)]
    wider = len(data) > 1 and all(len(row) == len(rows[0]) + 1 for row in data)
    if not wider or len(rows[0]) < 2 or any(map(is_number, rows[0])):
        return False
    return len({row[0] for row in data}) == len(data) and any(r[-1][:1].strip() for r in data)


def _fit(table: Preview, rows: list[Row], given: Source) -> tuple[bool, int, float, bool]:
    fitting = [row for row in rows if len(row) == len(table.columns)]
    rated = bool(fitting) and any(map(is_rating, fitting[0]))
    known = roles(table.columns, given) if table.layout.named else 0
    return len(table.columns) > 1, known, len(fitting) / max(len(rows), 1), rated


def _is_table(table: Preview, rows: list[Row], given: Source) -> bool:
    """Whether a file that needs no label has columns, and is not prose that holds commas."""
    _, known, fitting, _ = _fit(table, rows, given)
    if known >= 2 and (not rows or fitting > (0.9 if table.notes else 0.5)):
        return True
    prose = any(cell.startswith(" ") for row in rows for cell in row[1:])
    rated = any(share(values, is_rating) > 0.95 for values in table.columns.values())
    tabs = table.layout.delimiter == "\t"
    return fitting > 0.95 and (tabs or rated or (len(rows) + table.layout.named > 2 and not prose))


def _quoting(data: bytes, delimiter: str, whole: bool) -> Literal["none", "doubled", "backslash"]:
    """Tab-separated files and single columns often have no quoting: a quote is then text."""
    escaped = b'\\"' in data and len(re.findall(rb'\\"[^"\n,;|\t]', data))
    backslash = escaped and escaped > len(re.findall(rb'[^\\"\n,;|\t]""', data))
    data = doubled(data) if backslash else data
    if delimiter in ("\t", NO_DELIMITER):
        regular = regular_quotes(LineBlock(data, 1), delimiter)
        lines = [line for line in data.decode().split("\n") if line.strip()]
        rows = [line.split(delimiter, MAX_COLUMNS) for line in lines]
        width, widths = usual_width(rows), list(map(len, rows))
        if regular is None or (len(regular) % 2 and whole):
            if widths.count(width) >= 0.99 * len(lines):
                return "none"
        elif width > 1 and len(set(widths)) == 1 and any(line.count('"') % 2 for line in lines):
            return "none"
    return "backslash" if backslash else "doubled"
