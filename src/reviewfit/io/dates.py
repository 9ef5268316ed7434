"""Dates in their usual spellings, as seconds since 1970. One without a zone is in UTC."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.errors import UserError
from reviewfit.io.records import flags

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/. ]|[,.] )(\d{4}|\d\d)(?!\d),?(.*)")
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$"
_DAYS_FROM_1900_TO_1970 = 25569  # as spreadsheets count them


def evident_order(spellings: Iterable[str]) -> str | None:
    """`day_first` or `month_first`, if some dates allow only that order and none only the other."""
    found = [match for value in spellings if (match := _DAY_AND_MONTH.match(value.strip()))]
    day_first = any(int(match[1]) > 12 >= int(match[2]) for match in found)
    month_first = any(int(match[2]) > 12 >= int(match[1]) for match in found)
    return None if day_first == month_first else "day_first" if day_first else "month_first"


def parse_dates(spellings: pa.Array, order: str | None, where: str) -> Floats:
    """NaN for what is no date. `where` names the column, for the message about an ambiguous one."""
    seconds = np.full(len(spellings), np.nan)
    numeric = flags(pc.match_substring_regex(spellings, _NUMBER))
    seconds[numeric] = _from_numbers(spellings.filter(numeric).cast(pa.float64()).to_numpy())
    rest = spellings.filter(~numeric)
    for zone in (None, "UTC"):
        try:
            stamps = rest.cast(pa.timestamp("us", zone)).cast(pa.int64())
        except pa.ArrowInvalid:
            continue
        seconds[~numeric] = stamps.to_numpy() / 1e6
        return seconds
    seconds[~numeric] = [_from_words(value, order, where) for value in rest.to_pylist()]
    return seconds


def _from_numbers(numbers: Floats) -> Floats:
    """Told apart by size: a year, a spreadsheet's day, YYYYMMDD, then seconds to nanoseconds."""
    size = np.abs(numbers)
    seconds = numbers / np.select([size >= 1e17, size >= 1e14, size >= 1e11], [1e9, 1e6, 1e3], 1.0)
    days = (numbers >= 20_000) & (numbers < 80_000)
    seconds[days] = (numbers[days] - _DAYS_FROM_1900_TO_1970) * 86400
    for low, high, digits in ((1900, 2100, "%Y"), (19000101, 21000101, "%Y%m%d")):
        for index in np.flatnonzero((numbers >= low) & (numbers < high)):
            try:
                seconds[index] = _seconds(datetime.strptime(f"{numbers[index]:.0f}", digits))
            except ValueError:
                seconds[index] = np.nan
    return np.where(np.isfinite(seconds), seconds, np.nan)


def _from_words(spelling: str, order: str | None, where: str) -> float:
    from dateutil import parser

    if len(spelling) > 100:
        return np.nan
    spelling = re.sub(r"^Reviewed .*\bon ", "", spelling)
    if found := _DAY_AND_MONTH.match(spelling):
        first, second, year = int(found[1]), int(found[2]), int(found[3])
        if order is None and first != second and max(first, second) <= 12:
            raise UserError(
                f"The date `{spelling}` in {where} could have the day or the month first. Set "
                "`split.date_order` to `day_first` or `month_first`."
            )
        day_first = order == "day_first" if order else first > 12
        day, month = (first, second) if day_first else (second, first)
        year += 0 if year >= 100 else 2000 if year < 70 else 1900
        spelling = f"{year:04}-{month:02}-{day:02} {found[4]}".strip()
        if month > 12:
            return np.nan
    try:
        return _seconds(datetime.fromisoformat(spelling))
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # about the name of a zone
            one, other = (parser.parse(spelling, default=datetime(n, n, 1)) for n in (4, 8))
        # What the spelling leaves out would be filled in, and the two would differ.
        return _seconds(one) if one == other else np.nan
    except (ValueError, OverflowError):
        return np.nan


def _seconds(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
