"""Finding the header among the first rows of a table, for delimited text and for workbooks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reviewfit.config.specs import Source
from reviewfit.io.headings import roles
from reviewfit.io.ratings import is_rating, parse_rating
from reviewfit.io.records import Preview

Row = Sequence[str]
_TITLE_ROWS = 30  # how far down a header is looked for


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    named: bool  # False if the table has no header, and the names are positions
    first_row: int  # the index of the first row of data
    titles: int  # how many rows that are not empty stand above the table
    roles: int  # how well the names are known; see `headings.roles`

    def preview(self, rows: Sequence[Row], format: str) -> Preview:
        data = [row for row in rows[self.first_row :] if filled(row)]
        columns = {
            name: [row[index] if index < len(row) else "" for row in data]
            for index, name in enumerate(self.names)
        }
        return Preview(columns, self.named, format)

    def notes(self, file: str) -> list[str]:
        plural = "" if self.titles == 1 else "s"
        above = f"Passed over {self.titles} title row{plural} above the table in {file}."
        return [above] if self.titles else []


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def find_header(rows: Sequence[Row], source: Source) -> Header:
    """The first row with the best known names; or else the first full row, if it is no data."""
    width = usual_width(rows)
    start = next((index for index, row in enumerate(rows) if filled(row)), 0)
    top = rows[: start + (_TITLE_ROWS if width > 1 or source.labelled else 1)]
    known = [_roles(row, width, source) for row in top]
    if max(known, default=0) >= 2:
        index, named = known.index(max(known)), True
    else:
        usual = Counter(min(filled(row), 2) for row in rows if filled(row)).most_common(1)
        full = (n for n, row in enumerate(top) if filled(row) >= usual[0][0] and len(row) >= width)
        index = next(full, start) if usual else 0
        named = bool(usual) and (known[index] > 0 or _is_heading(rows[index], rows[index + 1 :]))
        named &= width > 1
    titles = sum(bool(filled(row)) for row in rows[:index])
    if named:
        return Header(_distinct(rows[index]), True, index + 1, titles, known[index])
    # Without a header nothing tells a title from a damaged row, so every row is accounted for.
    return Header([str(n) for n in range(1, width + 1)], False, start, 0, 0)


def _roles(row: Row, width: int, source: Source) -> int:
    if filled(row) < min(width, 2):
        return 0
    found = roles([cell for cell in row if not cell.strip().isdigit()], source)
    return 0 if found < 3 and any(map(is_rating, row)) else found


def _is_heading(row: Row, below: Sequence[Row]) -> bool:
    """Short cells, none of them a value, and none repeated further down its column."""
    if any(len(cell) > 80 or is_rating(cell) or re.fullmatch(r"[\d\W]+", cell) for cell in row):
        return False
    columns = [[other[n] for other in below[:200] if n < len(other)] for n in range(len(row))]
    if any(cell.strip() and cell in column for cell, column in zip(row, columns, strict=True)):
        return False
    numeric = any(
        parse_rating(value).value >= 0 for column in columns for value in column[:3] if value
    )
    return numeric or all(len(cell.split()) <= 3 for cell in row)


def _distinct(row: Row) -> list[str]:
    """The names, with a position for an empty one and a number after a repeated one."""
    names: dict[str, None] = {}
    for position, cell in enumerate(row, 1):
        name = cell.replace("\ufeff", "").strip() or f"column_{position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)
