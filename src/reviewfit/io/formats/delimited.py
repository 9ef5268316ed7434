"""Read CSV, TSV and plain lines, after detecting the delimiter, the quoting and the header.

Arrow parses regular blocks. The rest are split by row, as CSV libraries misread irregular quotes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from reviewfit.arrays import Ints
from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_number, share
from reviewfit.io.formats.grid import Row, count_filled, preview_table, usual_width
from reviewfit.io.headings import HAS_TEXT, name_score
from reviewfit.io.input_file import MAX_COLUMNS, MAX_RECORD, REVIEW_LIMIT, InputFile, LineBlock
from reviewfit.io.path_info import CLASS_COLUMN
from reviewfit.io.ratings import is_rating
from reviewfit.io.records import PREVIEW_ROWS, Entry, Records, flags, to_batches
from reviewfit.io.rows import Layout, Preview, Quoting, ReadPlan

_NO_DELIMITER = "\x1f"  # for a single column
_DELIMITERS = "\t;|,"  # a tie goes to the earlier one, which is rarer in prose
_TRIAL_ROWS = 200
SMALL_BLOCK = 2048  # bytes, up to which setting up Arrow costs more than it saves
_Parsed = tuple[list[Records], int]  # the records, and how many of the block's lines they used


def recognises(file: InputFile, source: Source) -> bool:
    return True


def preview(file: InputFile, source: Source) -> Preview:
    table = _detect_dialect(file, source)
    delimiter, named = table.layout.delimiter, table.layout.named
    is_lines = delimiter == _NO_DELIMITER and not named
    # The corpora of Zhang et al. have no header, quote the class, and write a newline as `\n`.
    escapes = not named and re.match(rb'"\d+","', file.head) is not None
    format = "lines" if is_lines else "tsv" if delimiter == "\t" else "csv"
    return replace(table, format=format, escapes=escapes)


def batches(file: InputFile, plan: ReadPlan) -> Iterator[Records]:
    rest = LineBlock(b"", plan.layout.skip_rows + 1)  # a row that is still open at a block's end
    for block in file.blocks():
        if len(rest.data) > MAX_RECORD:
            raise UserError(
                f"The quote that opens at line {rest.line} of {file.name} is never closed, "
                f"or its review is too long: {REVIEW_LIMIT}."
            )
        if rest.data or block.line < rest.line or plan.layout.quoting == "backslash":
            data = block.data.split(b"\n", max(0, plan.layout.skip_rows + 1 - block.line))[-1]
            data = _to_doubled_quotes(data) if plan.layout.quoting == "backslash" else data
            block = LineBlock(rest.data + data, rest.line)
        parsed = len(block.data) > SMALL_BLOCK and _parse_with_arrow(block, plan)
        records, lines = parsed or _parse_by_row(block, plan, final=False)
        yield from records
        rest = LineBlock(block.data[block.offsets[lines] :], block.line + lines)
    yield from _parse_by_row(rest, plan, final=True)[0]


def _parse_with_arrow(block: LineBlock, plan: ReadPlan) -> _Parsed | None:
    """Parse the block's complete rows, or return None if Arrow could misread them."""
    delimiter, quoted = plan.layout.delimiter, plan.layout.quoting != "none"
    quotes = _find_regular_quotes(block, delimiter) if quoted else np.empty(0, int)
    if quotes is None or b"\r" in block.data or not plan.names:  # Arrow ends a row at a lone CR
        return None
    edges = np.flatnonzero(np.searchsorted(quotes, block.offsets) % 2 == 0)  # outside any quotes
    if not (end := int(block.offsets[edges[-1]])):
        return [], 0
    try:
        reading = csv.ReadOptions(column_names=plan.layout.header, block_size=end + 1)
        reading.use_threads = False
        parsing = csv.ParseOptions(delimiter=delimiter, quote_char=quoted and '"')
        parsing.newlines_in_values, parsing.ignore_empty_lines = True, False
        texts = dict.fromkeys(plan.names, pa.large_string())
        types = csv.ConvertOptions(check_utf8=False, column_types=texts, include_columns=plan.names)
        data = pa.BufferReader(pa.py_buffer(block.data)[:end])
        table = csv.read_csv(data, reading, parsing, types)
    except pa.ArrowInvalid:
        return None
    if len(table) != len(edges) - 1:
        return None
    columns = {name: table[name].combine_chunks() for name in plan.names}
    empty = [flags(pc.or_(pc.equal(c, ""), pc.utf8_is_space(c))) for c in columns.values()]
    blank = np.logical_and.reduce(empty)
    for row in np.flatnonzero(blank):  # the columns that were not read may have values
        start, stop = block.offsets[edges[row : row + 2]]
        blank[row] = not block.data[start:stop].strip(f' \t\n"{delimiter}'.encode())
    return [Records(columns, block.line + edges[:-1], blank=blank)], int(edges[-1])


def _parse_by_row(block: LineBlock, plan: ReadPlan, final: bool) -> _Parsed:
    """Parse the block in Python. A row may have extra empty cells, or lack unused last cells."""
    header, lines_used = plan.layout.header, 0
    last_needed = max(map(header.index, plan.names), default=0)
    records: list[Entry] = []
    for lines, row in _split_rows(block.data.decode(), plan.layout, final):
        if plan.layout.delimiter == _NO_DELIMITER:
            row = [_NO_DELIMITER.join(row)]
        fits = len(row) > last_needed and not count_filled(row[len(header) :])
        fields = dict(zip(header, row, strict=False)) if fits else None
        records.append((block.line + lines_used, fields if any(map(str.strip, row)) else {}))
        lines_used += lines
    return list(to_batches(records, plan.names, table=True)), lines_used


def _find_regular_quotes(block: LineBlock, delimiter: str) -> Ints | None:
    """Return the quotes' offsets, or None unless each opens a field, closes one or is doubled."""
    codes, quotes = block.codes, block.positions(lambda chunk: chunk == ord('"'))
    # The data ends with a line feed, so index -1 also works for a quote at the very start.
    neighbours = np.concatenate((codes[quotes[0::2] - 1], codes[quotes[1::2] + 1]))
    return None if neighbours.tobytes().translate(None, f'"\n{delimiter}'.encode()) else quotes


def _to_doubled_quotes(data: bytes) -> bytes:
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


def _split_rows(text: str, layout: Layout, final: bool) -> Iterator[tuple[int, list[str]]]:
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


def _detect_dialect(file: InputFile, source: Source) -> Preview:
    data = file.head_lines.data
    if source.format == "lines":
        lines = data.decode().split("\n")[:-1][:PREVIEW_ROWS]
        return Preview({"1": lines}, Layout(["1"], False, delimiter=_NO_DELIMITER))
    if stated := re.match(rb'(?i)"?sep=([ -~\t])"?[,;\t ]*\n', data):
        return _parse_head(file, source, stated[1].decode(), skip=stated.end())[0]
    space = " " * bool(re.match(rb'("[^"\n]*" )+"[^"\n]*"\n"', data))  # from R's write.table
    delimiters = "\t" if source.format == "tsv" else _DELIMITERS + space
    present = [delimiter for delimiter in delimiters if delimiter.encode() in data]
    trials = [_parse_head(file, source, d, _TRIAL_ROWS) for d in present or delimiters[-1]]
    best, rows = max(trials, key=lambda trial: _rank(trial[0], trial[1], source))
    labelled = source.labelled and CLASS_COLUMN not in file.path_info.columns
    if len(best.columns) == 1 or not (labelled or _is_table(best, rows, source)):
        return _parse_head(file, replace(source, labelled=labelled), _NO_DELIMITER)[0]
    return _parse_head(file, source, best.layout.delimiter)[0]


def _parse_head(
    file: InputFile, source: Source, delimiter: str, limit: int = PREVIEW_ROWS, skip: int = 0
) -> tuple[Preview, list[Row]]:
    """Return the preview that this delimiter gives, and its rows of data."""
    data = file.head_lines.data[skip:]
    layout = Layout(delimiter=delimiter, quoting=_quote_style(data, delimiter, file.complete))
    text = (_to_doubled_quotes(data) if layout.quoting == "backslash" else data).decode()
    parsed = list(islice(_split_rows(text, layout, file.complete), limit))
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
    data = _to_doubled_quotes(data) if backslash else data
    if delimiter in ("\t", _NO_DELIMITER):
        regular = _find_regular_quotes(LineBlock(data, 1), delimiter)
        lines = [line for line in data.decode().split("\n") if line.strip()]
        rows = [line.split(delimiter, MAX_COLUMNS) for line in lines]
        width, widths = usual_width(rows), list(map(len, rows))
        if regular is None or (len(regular) % 2 and whole):
            if widths.count(width) >= 0.99 * len(lines):
                return "none"
        elif width > 1 and len(set(widths)) == 1 and any(line.count('"') % 2 for line in lines):
            return "none"
    return "backslash" if backslash else "doubled"
