"""Finding the header among the first rows of a table, for delimited text and for workbooks."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.evidence import is_number, is_prose, present, share
from reviewfit.io.headings import is_question, roles
from reviewfit.io.limits import MAX_COLUMNS
from reviewfit.io.plan import Layout, Preview
from reviewfit.io.ratings import is_rating

Row = Sequence[str]
_TITLE_ROWS = 30  # how far down a header is looked for
_SURVEY_HEADING = re.compile(r'(?i)\?|(response|(?<!no )rating)$|^\{"|^(how|what|please|rate) ')


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def preview_table(rows: Sequence[Row], given: Source, file: str) -> Preview:
    """The header is the first row with the best known names, or else the first full row."""
    numbers = [number for number, row in enumerate(rows) if filled(row)] or [0]
    width, notes = usual_width(rows), []
    top = numbers[: _TITLE_ROWS if width > 1 or given.labelled else 1] if rows else []
    top = [number for number in top if number < numbers[0] + _TITLE_ROWS]
    # A title fills one cell, the first; a header may lack only the name of an index.
    known = {n: roles(rows[n], given) for n in top if width == 1 or filled(rows[n][1:])}
    likely = [n for n in sorted(known, key=lambda n: -known[n]) if known[n] >= 2]
    likely += [n for n in known if len(rows[n]) >= width and filled(rows[n]) > 1][:1]
    at = next((n for n in likely if _is_header(rows[n], rows[n + 1 : n + 201], given)), None)
    # Without a header nothing tells a title from a damaged row, so every row is accounted for.
    names = [str(n) for n in range(1, width + 1)] if at is None else _distinct(rows[at])
    if len(names) > MAX_COLUMNS:
        raise UserError(f"{file} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    if titles := 0 if at is None else numbers.index(at):
        notes = [f"Passed over {titles} title row{'s' * (titles > 1)} above the table in {file}."]
    # pandas numbers the columns that have no names.
    numbered = bool(top) and "".join(rows[top[0]]) in ("01", "012", "0123") and width > 1
    above = numbers[0] + numbered if at is None else at + 1
    data = [number for number in numbers if above <= number < len(rows)]
    if at is not None and (more := _further_headers([rows[number] for number in data[:200]])):
        notes.append(f"The header of {file} has {more + 1} rows. The first one names the columns.")
        above, data = data[more - 1] + 1, data[more:]
    layout = Layout(names, at is not None, above)
    columns = _columns([rows[number] for number in data], len(names))
    return Preview(dict(zip(names, columns, strict=True)), layout, notes=notes)


def _columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row[n] if n < len(row) else "" for row in rows] for n in range(width)]


def _further_headers(rows: Sequence[Row]) -> int:
    """Count the rows under a survey's header that hold its questions or the kinds of answer."""
    columns = _columns(rows[2:], min(map(len, rows[:2]), default=0))
    typed = [n for n, values in enumerate(columns) if share(values, _is_typed) > 0.8]

    def is_heading(row: Row) -> bool:
        words = present(row[n] for n in typed)
        is_asked = any(map(_SURVEY_HEADING.search, row if words and typed[1:] else words))
        is_telling = is_asked or len(words) > 1 or "Open-Ended Response" in row
        return is_telling and not any(map(_is_typed, words))

    return len(list(takewhile(is_heading, rows[:2])))


def _is_typed(value: str) -> bool:
    """Return True for a number, a rating or a date, which is rarely the name of a column."""
    return is_number(value) or is_rating(value) or bool(re.match(r"\d+[-/.]\d+[-/.]\d+", value))


def _is_header(row: Row, below: Sequence[Row], given: Source) -> bool:
    """Whether its cells differ in kind from the values under them, whatever words they are."""
    columns = _columns([other for other in below if other != row], len(row))
    cells = [(cell.strip(), own) for cell, own in zip(row, columns, strict=True) if present([cell])]
    # A known name that comes again in its column, as `review` in a column of kinds, is a value.
    known = roles([cell for cell, own in cells if cell not in own and not cell.isdigit()], given)
    over_numbers = [is_number(cell) for cell, own in cells if share(own, is_number) > 0.8]
    over_prose = any(roles([c], given) == 2 and share(own, is_prose) > 0.3 for c, own in cells)
    has_both_names = known == 3 and not (over_numbers and all(over_numbers))  # of text and label
    if has_both_names and (over_numbers or over_prose or not any(is_prose(c) for c, _ in cells)):
        return True
    if any(is_number(cell) for cell, _ in cells):  # data, unless it is a year among names
        return known >= 2 and 2 * sum(over_numbers) < len(over_numbers)
    over_typed = [cell for cell, own in cells if share(own, _is_typed) > 0.8]
    is_telling = any(map(is_question, over_typed)) or (over_typed[1:] and not over_numbers)
    if is_telling and not any(map(_is_typed, over_typed)):
        return True
    if over_numbers:  # words above numbers
        return known > 0 or all(len(cell) <= 80 for cell, _ in cells)
    if known >= 2:  # a survey's question is prose too
        return over_prose or not any(is_prose(cell) and cell[-1] != "?" for cell, _ in cells)
    names = all((len(cell.split()) <= 3 or cell[-1] == "?") and cell not in v for cell, v in cells)
    return len(cells) > 1 and not any(is_rating(cell) for cell, _ in cells) and (known > 0 or names)


def _distinct(row: Row) -> list[str]:
    """The names, with a position for an empty one and a number after a repeated one."""
    names: dict[str, None] = {}
    for position, cell in enumerate(row, 1):
        name = cell.replace("\ufeff", "").strip() or f"column_{position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
