"""Find the header among the first rows of a table, for delimited text and for workbooks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_number, is_prose, non_missing, share
from reviewfit.io.headings import HAS_BOTH, HAS_TEXT, is_question, name_score
from reviewfit.io.input_file import MAX_COLUMNS
from reviewfit.io.ratings import is_rating
from reviewfit.io.rows import Layout, Preview

Row = Sequence[str]
_TITLE_ROWS = 30  # how far down a header is looked for
_SURVEY_HEADING = re.compile(r'(?i)\?|(response|(?<!no )rating)$|^\{"|^(how|what|please|rate) ')


def count_filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if count_filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def preview_table(rows: Sequence[Row], source: Source, file: str) -> Preview:
    """Split the first rows of a table into any titles, the header and the columns of data."""
    filled = [index for index, row in enumerate(rows) if count_filled(row)] or [0]
    width, notes = usual_width(rows), []
    top = filled[: _TITLE_ROWS if width > 1 or source.labelled else 1] if rows else []
    top = [index for index in top if index < filled[0] + _TITLE_ROWS]
    # A title fills only the first cell. Try the rows with known names, and then the first full row.
    not_titles = [n for n in top if width == 1 or count_filled(rows[n][1:])]
    scores = {n: name_score(rows[n], source) for n in not_titles}
    likely = [n for n in sorted(scores, key=lambda n: -scores[n]) if scores[n] >= HAS_TEXT]
    likely += [n for n in scores if len(rows[n]) >= width and count_filled(rows[n]) > 1][:1]
    header = next((n for n in likely if _is_header(rows[n], rows[n + 1 : n + 201], source)), None)
    names = [str(n) for n in range(1, width + 1)] if header is None else _unique_names(rows[header])
    if len(names) > MAX_COLUMNS:
        raise UserError(f"{file} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    # Without a header, a title cannot be told from a damaged row, so no title is skipped.
    if titles := 0 if header is None else filled.index(header):
        notes = [f"Passed over {titles} title row{'s' * (titles > 1)} above the table in {file}."]
    # pandas writes 0, 1, ... above columns that have no names.
    is_numbered = bool(top) and "".join(rows[top[0]]) in ("01", "012", "0123") and width > 1
    skip_rows = filled[0] + is_numbered if header is None else header + 1
    data = [index for index in filled if skip_rows <= index < len(rows)]
    if header is not None and (extra := _count_extra_headers([rows[n] for n in data[:200]])):
        notes.append(f"The header of {file} has {extra + 1} rows. The first one names the columns.")
        skip_rows, data = data[extra - 1] + 1, data[extra:]
    layout = Layout(names, header is not None, skip_rows)
    columns = _transpose([rows[index] for index in data], len(names))
    return Preview(dict(zip(names, columns, strict=True)), layout, notes=notes)


def _transpose(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row[n] if n < len(row) else "" for row in rows] for n in range(width)]


def _count_extra_headers(rows: Sequence[Row]) -> int:
    """Count the rows under a survey's header that contain its questions or its answer types."""
    columns = _transpose(rows[2:], min(map(len, rows[:2]), default=0))
    typed = [n for n, values in enumerate(columns) if share(values, _is_typed) > 0.8]

    def is_heading(row: Row) -> bool:
        words = non_missing(row[n] for n in typed)
        has_question = any(map(_SURVEY_HEADING.search, row if words and typed[1:] else words))
        has_headings = has_question or len(words) > 1 or "Open-Ended Response" in row
        return has_headings and not any(map(_is_typed, words))

    return len(list(takewhile(is_heading, rows[:2])))


def _is_typed(value: str) -> bool:
    """Return True for a number, a rating or a date, which is rarely the name of a column."""
    return is_number(value) or is_rating(value) or bool(re.match(r"\d+[-/.]\d+[-/.]\d+", value))


def _is_header(row: Row, below: Sequence[Row], source: Source) -> bool:
    """Return True if the row has known names, or its cells differ in type from those below."""
    columns = _transpose([other for other in below if other != row], len(row))
    pairs = [(c.strip(), under) for c, under in zip(row, columns, strict=True) if non_missing([c])]
    cells = [cell for cell, _ in pairs]
    # A known name that recurs in its column, such as `review` in a column of types, is a value.
    score = name_score([c for c, under in pairs if c not in under and not c.isdigit()], source)
    # For each cell above a numeric column, whether the cell is a number too.
    over_numbers = [is_number(cell) for cell, under in pairs if share(under, is_number) > 0.8]
    text_columns = (under for cell, under in pairs if name_score([cell], source) == HAS_TEXT)
    over_prose = any(share(column, is_prose) > 0.3 for column in text_columns)
    has_both_names = score == HAS_BOTH and not (over_numbers and all(over_numbers))
    if has_both_names and (over_numbers or over_prose or not any(map(is_prose, cells))):
        return True
    if any(map(is_number, cells)):  # data, unless the number is a year among names
        return score >= HAS_TEXT and 2 * sum(over_numbers) < len(over_numbers)
    over_typed = [cell for cell, under in pairs if share(under, _is_typed) > 0.8]
    has_headings = any(map(is_question, over_typed)) or (len(over_typed) > 1 and not over_numbers)
    if has_headings and not any(map(_is_typed, over_typed)):
        return True
    if over_numbers:  # words above numbers
        return score > 0 or all(len(cell) <= 80 for cell in cells)
    if score >= HAS_TEXT:  # the only prose that a header may contain is a survey's question
        return over_prose or not any(is_prose(cell) and cell[-1] != "?" for cell in cells)
    are_names = all((len(c.split()) <= 3 or c[-1] == "?") and c not in under for c, under in pairs)
    return len(cells) > 1 and not any(map(is_rating, cells)) and (score > 0 or are_names)


def _unique_names(row: Row) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(row, 1):
        name = cell.replace("\ufeff", "").strip() or f"column_{position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
