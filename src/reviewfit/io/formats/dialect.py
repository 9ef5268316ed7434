"""The syntax of delimited text: detect its delimiter, quoting and header, and split its rows.

The splitter reads even the irregular quotes that CSV libraries misread.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from reviewfit.arrays import Ints
from reviewfit.config.specs import Source
from reviewfit.io.evidence import is_number, share
from reviewfit.io.formats.grid import Row, count_filled, preview_table, usual_width
from reviewfit.io.headings import HAS_BOTH, HAS_TEXT, name_score
from reviewfit.io.input_file import InputFile, LineBlock
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.path_info import CLASS_COLUMN
from reviewfit.io.plan import Layout, Preview, Quoting
from reviewfit.io.ratings import is_rating
from reviewfit.io.records import PREVIEW_ROWS

NO_DELIMITER = "\x1f"  # for a single column
_DELIMITERS = "\t;|,"  # a tie goes to the earlier one, which is rarer in prose
_TRIAL_ROWS = 200


def find_regular_quotes(block: LineBlock, delimiter: str) -> Ints | None:
    """Return the quotes' offsets, or None unless each opens a field, closes one or is doubled."""
    codes, quotes = block.codes, block.positions(lambda chunk: chunk == ord('"'))
    # The data ends with a line feed, so index -1 also works for a quote at the very start.
    neighbours = np.concatenate((codes[quotes[0::2] - 1], codes[quotes[1::2] + 1]))
    return None if neighbours.tobytes().translate(None, f'"\n{delimiter}'.encode()) else quotes


def to_doubled_quotes(data: bytes) -> bytes:
    """Convert backslash escapes of quotes and backslashes to the doubled quotes of RFC 4180."""
    return b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


@cache
def _cell_pattern(delimiter: str, final: bool) -> re.Pattern[str]:
    """Return a pattern for a cell and its delimiter. Unless `final`, a last quote may stay open."""
    ends, inside = f"{re.escape(delimiter)}\n", '(?:[^"]++|"")*+'
    return re.compile(
        ("" if final else rf' *"{inside}\Z|')
        + rf'(?: *"(?P<quoted>{inside})"'
        + r'| *"(?P<loose>.*?)(?<!\\)" *'  # within one line: padded, or with bare quotes inside
        + rf"|(?P<bare>[^{ends}]*))[{ends}]"
    )


def split_rows(text: str, layout: Layout, final: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's number of lines and its cells. Unless `final`, omit an open last row.

    A quote that is not closed properly is treated as text, so that it swallows no other rows.
    """
    start, pattern = 0, _cell_pattern(layout.delimiter, final)
    while start < len(text):
        end = text.index("\n", start)
        if layout.quoting == "none" or text.find('"', start, end) < 0:
            cells = text[start:end].split(layout.delimiter, MAX_COLUMNS)
        else:
            cells = []
            for cell in pattern.finditer(text, start):
                if cell.lastgroup is None:
                    return
                value, end = cell[cell.lastgroup], cell.end() - 1
                value = value.replace('\\"', '"') if cell.lastgroup == "loose" else value
                as_is = cell.lastgroup == "bare" and layout.quoting == "doubled"
                cells.append(value if as_is else value.replace('""', '"'))
                if text[end] == "\n" or len(cells) > MAX_COLUMNS:
                    break
            end = text.index("\n", end)
        yield text.count("\n", start, end) + 1, cells
        start = end + 1


def detect_dialect(file: InputFile, source: Source) -> Preview:
    data = file.head_lines.data
    if source.format == "lines":
        lines = data.decode().split("\n")[:-1][:PREVIEW_ROWS]
        return Preview({"1": lines}, Layout(["1"], False, delimiter=NO_DELIMITER))
    if stated := re.match(rb'(?i)"?sep=([ -~\t])"?[,;\t ]*\n', data):
        return _parse_head(file, source, stated[1].decode(), skip=stated.end())[0]
    space = " " * bool(re.match(rb'("[^"\n]*" )+"[^"\n]*"\n"', data))  # from R's write.table
    delimiters = "\t" if source.format == "tsv" else _DELIMITERS + space
    present = [delimiter for delimiter in delimiters if delimiter.encode() in data]
    line = data[: data.index(b"\n")].decode()
    in_line = [delimiter for delimiter in present if delimiter in line]
    # If the header's only delimiter separates a text's name from a label's, try that one first.
    if len(in_line) == 1 and name_score(line.split(in_line[0], MAX_COLUMNS), source) == HAS_BOTH:
        table, rows = _parse_head(file, source, in_line[0])
        if _rank(table, rows, source) > (True, HAS_BOTH, 0.9):
            return table
    trials = [_parse_head(file, source, d, _TRIAL_ROWS) for d in present or delimiters[-1]]
    best, rows = max(trials, key=lambda trial: _rank(trial[0], trial[1], source))
    labelled = source.labelled and CLASS_COLUMN not in file.path_info.columns
    if len(best.columns) == 1 or not (labelled or _is_table(best, rows, source)):
        return _parse_head(file, replace(source, labelled=labelled), NO_DELIMITER)[0]
    saw_all_rows = len(rows) < _TRIAL_ROWS / 2 and len(file.head_lines.offsets) < _TRIAL_ROWS
    return best if saw_all_rows else _parse_head(file, source, best.layout.delimiter)[0]


def _parse_head(
    file: InputFile, source: Source, delimiter: str, limit: int = PREVIEW_ROWS, skip: int = 0
) -> tuple[Preview, list[Row]]:
    """Return the preview that this delimiter gives, and its rows of data."""
    data = file.head_lines.data[skip:]
    layout = Layout(delimiter=delimiter, quoting=_quote_style(data, delimiter, file.complete))
    text = (to_doubled_quotes(data) if layout.quoting == "backslash" else data).decode()
    parsed = list(islice(split_rows(text, layout, file.complete), limit))
    rows: list[Row] = [cells for _, cells in parsed]
    if _has_row_names(rows):
        rows[0] = ["", *rows[0]]
    table = preview_table(rows, source, file.name)
    skip_rows = bool(skip) + sum(lines for lines, _ in parsed[: table.layout.skip_rows])
    layout = replace(table.layout, delimiter=delimiter, quoting=layout.quoting, skip_rows=skip_rows)
    return replace(table, layout=layout), list(filter(count_filled, rows[table.layout.skip_rows :]))


def _has_row_names(rows: list[Row]) -> bool:
    """Return True if each row starts with a name that has no heading, as R writes them."""
    data = [row for row in rows[1:] if count_filled(row)]
    wider = len(data) > 1 and all(len(row) == len(rows[0]) + 1 for row in data)
    if not wider or len(rows[0]) < 2 or any(map(is_number, rows[0])):
        return False
    return len({row[0] for row in data}) == len(data) and any(r[-1][:1].strip() for r in data)


def _rank(table: Preview, rows: list[Row], source: Source) -> tuple[bool, int, float, bool]:
    """Return a key that is larger for a better delimiter.

    It compares whether there are several columns, then the score of their names, then the share of
    rows with one cell per column, and then whether the first such row contains a rating.
    """
    regular = [row for row in rows if len(row) == len(table.columns)]
    rated = bool(regular) and any(map(is_rating, regular[0]))
    score = name_score(table.columns, source) if table.layout.named else 0
    return len(table.columns) > 1, score, len(regular) / max(len(rows), 1), rated


def _is_table(table: Preview, rows: list[Row], source: Source) -> bool:
    """Return True if a file without labels has columns, and is not just prose with commas."""
    _, score, regular_share, _ = _rank(table, rows, source)
    if score >= HAS_TEXT and (not rows or regular_share > (0.9 if table.notes else 0.5)):
        return True
    prose = any(cell.startswith(" ") for row in rows for cell in row[1:])
    rated = any(share(values, is_rating) > 0.95 for values in table.columns.values())
    tabs = table.layout.delimiter == "\t"
    enough_rows = len(rows) + table.layout.named > 2
    return regular_share > 0.95 and (tabs or rated or (enough_rows and not prose))


def _quote_style(data: bytes, delimiter: str, whole: bool) -> Quoting:
    """Return how quotes are escaped. In TSV or a single column, they are often plain text."""
    escaped = b'\\"' in data and len(re.findall(rb'\\"[^"\n,;|\t]', data))
    backslash = escaped and escaped > len(re.findall(rb'[^\\"\n,;|\t]""', data))
    data = to_doubled_quotes(data) if backslash else data
    if delimiter in ("\t", NO_DELIMITER):
        regular = find_regular_quotes(LineBlock(data, 1), delimiter)
        lines = [line for line in data.decode().split("\n") if line.strip()]
        rows = [line.split(delimiter, MAX_COLUMNS) for line in lines]
        width, widths = usual_width(rows), list(map(len, rows))
        if regular is None or (len(regular) % 2 and whole):
            if widths.count(width) >= 0.99 * len(lines):
                return "none"
        elif width > 1 and len(set(widths)) == 1 and any(line.count('"') % 2 for line in lines):
            return "none"
    return "backslash" if backslash else "doubled"
