"""Dates in their usual spellings, as seconds since 1970. One without a zone is in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.choices import DateOrder
from reviewfit.errors import UserError
from reviewfit.io.records import flags

_THREE_NUMBERS = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/. ]|[,.] )(\d{4}|\d\d)(?!\d),?(.*)")
# A weekday or a time before such a date, which is moved behind it.
_PREFIX = re.compile(
    r"^([A-Za-z]{3,9}|\d\d?:[\d:]+(?: ?[AaPp][Mm])?)[.,]* (\d\d?[-/.]\d\d?[-/.].*)"
)
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$"
_DAYS_FROM_1900_TO_1970 = 25569  # as spreadsheets count them
# Hours east of UTC. The American names are those of RFC 2822.
_ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONES |= {"PST": -8, "PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ASK = "Set `split.date_order`: " + " or ".join(f"`--date-order {o}`" for o in get_args(DateOrder))


def date_reading(dates: Sequence[str], given: str | None) -> tuple[str | None, list[str]]:
    """The order that was given, or else the one that a file's first dates show; and notes."""
    zones = {zone for date in dates for zone in re.findall(r"\d:\d\d (?:.M )?([A-Z]{3,4})\b", date)}
    notes = [f"Times in `{zone}` are read as UTC." for zone in sorted(zones - _ZONES.keys())]
    found = list(filter(None, map(_three_numbers, dates)))
    if given or not found:
        return given, notes
    first, second, last = np.array([match.group(1, 2, 3) for match in found], int).T
    day_first, month_first = any((first > 12) & (second < 13)), any((second > 12) & (first < 13))
    if day_first and not month_first and last.min() >= 1 and last.max() <= 31:
        if first.max() > 31:
            return "year_first", notes
        doubt = f"The date `{found[0][0]}` could have the day or the year first."
        if np.ptp(last) > np.ptp(first):  # years lie closer together than days do
            raise UserError(f"{doubt} {_ASK}.")
        notes.append(f"{doubt} Read as the day; else set `date_order`: `--date-order year_first`.")
    return None if day_first == month_first else "day_first" if day_first else "month_first", notes


def _three_numbers(date: str) -> re.Match[str] | None:
    return _THREE_NUMBERS.match(_PREFIX.sub(r"\2 \1", date.strip()))


def parse_dates(spellings: pa.Array, order: str | None, file: str) -> Floats:
    """NaN for what is no date."""
    seconds = np.full(len(spellings), np.nan)
    numeric = flags(pc.match_substring_regex(spellings, _NUMBER))
    seconds[numeric] = _from_numbers(spellings.filter(numeric).cast(pa.float64()).to_numpy())
    rest = spellings.filter(~numeric)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            seconds[~numeric] = rest.cast(kind).cast(pa.int64()).to_numpy() / 1e6
            return seconds
    seconds[~numeric] = [_from_words(value, order, file) for value in rest.to_pylist()]
    return seconds


def _from_numbers(numbers: Floats) -> Floats:
    """Told apart by size: YYYY[MM[DD[hhmmss]]], a spreadsheet's day, or seconds to nanoseconds."""
    size = np.abs(numbers)
    seconds = numbers / np.select([size >= 1e17, size >= 1e14, size >= 1e11], [1e9, 1e6, 1e3], 1.0)
    days = (numbers >= 20_000) & (numbers < 80_000)
    seconds[days] = (numbers[days] - _DAYS_FROM_1900_TO_1970) * 86400
    for factor, rest in ((1, "0101"), (1e2, "01"), (1e4, ""), (1e10, "")):
        digits = (numbers >= 1900 * factor) & (numbers < 2100 * factor)
        seconds[digits] = [_from_words(f"{n:.0f}{rest}", None, "") for n in numbers[digits]]
    return np.where(np.isfinite(seconds), seconds, np.nan)


def _from_words(spelling: str, order: str | None, file: str) -> float:
    from dateutil import parser

    # dateutil would read GMT+2 as POSIX does, two hours west.
    spelling = re.sub(r"^Reviewed .*\bon |(GMT|UTC) ?(?=[-+]\d)| \([\w ]+\)$", "", spelling[:101])
    spelling = re.sub(r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일] ?", r"\1-\2-\3 ", spelling)
    if found := _three_numbers(spelling):
        first, second, last = map(int, found.group(1, 2, 3))
        if order is None or (order == "year_first" and last > 99):
            if first != second and max(first, second) <= 12:
                raise UserError(f"The date `{spelling}` in {file} is ambiguous. {_ASK}.")
            order = "day_first" if first > 12 else "month_first"
        orders = {"day_first": (last, second, first), "month_first": (last, first, second)}
        year, month, day = orders.get(str(order), (first, second, last))
        year += 0 if year >= 100 else 2000 if year < 70 else 1900
        if month > 12:
            return np.nan
        spelling = f"{year:04}-{month:02}-{day:02} {found[4].strip()}".strip()
    with suppress(ValueError):
        moment = datetime.fromisoformat(spelling)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    with suppress(ValueError, OverflowError):
        # What the spelling leaves out would be filled in, and the two would differ.
        defaults = (datetime(n, n, 1, tzinfo=UTC) for n in (4, 8))
        one, other = (parser.parse(spelling, default=at, tzinfos=_offset) for at in defaults)
        return float(one.timestamp()) if one == other else np.nan
    return np.nan


def _offset(zone: str | None, stated: int | None) -> int:
    """Never the machine's own zone, which dateutil would use for a name that it has."""
    return 3600 * _ZONES.get(zone or "UTC", 0) if stated is None else stated
