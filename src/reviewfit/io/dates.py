"""Parse dates in their usual spellings to seconds since 1970. A time without a zone is in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from statistics import mode
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.choices import DateOrder
from reviewfit.errors import UserError
from reviewfit.io.records import flags
from reviewfit.io.rows import DateStyle

_THREE_NUMBERS = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/. ]|[,.] )(\d{4}|\d\d)(?!\d),?(.*)")
_AROUND_MONTH = re.compile(r"(\d\d?)[-/. ]+([^\W\d]{3,9})[-/., ]+(\d\d)(?![\d:])")  # 24-Mar-05
# Words or a time in front of a date that is three numbers.
_PREFIX = re.compile(r"^(?:\D+|(\d\d?:[\d:]+(?: ?[AaPp][Mm])?)[.,]* )(\d\d?[-/.]\d\d?[-/.].*)")
# A date among other words: the word before its numbers, the numbers, and the time.
_AMONG_WORDS = re.compile(
    r"\D*?([^\W\d]+\W+(?:de )?)?(?<![A-Za-z])(\d[^:]{,25}?\d[日일月월]?)"
    r"(?:\D+(\d\d?:\d\d[\d:]*(?: ?[AaPp][Mm])?(?: [A-Z]{2,5}\b)?(?: ?[-+][\d:]+)?))?\D*"
)
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:(0[1-9]|1[0-2])(?:([0-3]\d)((?:[0-5]\d){,3}))?)?")
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$"
_DAYS_FROM_1900_TO_1970 = 25569  # as spreadsheets count them
# Hours east of UTC. The American names are those of RFC 2822.
_ZONES = {"UTC": 0.0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONES |= {"PST": -8, "PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"AKST": -9, "AKDT": -8, "HST": -10, "SAST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "KST": 9}
_ORDER_OPTIONS = " or ".join(f"`--date-order {order}`" for order in get_args(DateOrder))
_ASK_ORDER = f"Set `split.date_order`: {_ORDER_OPTIONS}"


def date_style(dates: Sequence[str], order: str | None) -> DateStyle:
    """Return how a column writes its dates. `order` is the user's setting, if there is one."""
    numbers = [match[1] for date in dates if (match := re.fullmatch(r" *(\d{5,10})(\.0)? *", date))]
    style = DateStyle(None, all(map(_YEAR_FIRST.fullmatch, numbers)), 6 in map(len, numbers))
    order, notes = (order, []) if order else _infer_order(dates, style)
    zones = {z for d in dates for z in re.findall(r"\d:\d\d (?:.M )?(?!.M\b)([A-Z]{2,5})\b", d)}
    notes += [f"Times in `{zone}` are read as UTC." for zone in sorted(zones - _ZONES.keys())]
    # A month's name can depend on the language: `listopad` is Polish November and Croatian October.
    by_month = {re.sub(r"\d", "", day): day for day, _ in map(_split_time, dates) if day}
    foreign = [day for day in [*by_month.values()][:24] if not _parse_english(day)]
    language = mode([code for day in foreign if (code := _iso_day(day, False)[1])] or [None])
    return style._replace(order=order, language=language, notes=notes)


def _infer_order(dates: Sequence[str], style: DateStyle) -> tuple[str | None, list[str]]:
    """Return the order of day, month and year that the dates show, and a note if it is a guess."""
    separated = (_add_separators(date.strip(), style) for date in dates)
    matches = [match for d in separated if (match := _match_numbers(d) or _AROUND_MONTH.match(d))]
    numbers = [[int(n) if n.isdigit() else 0 for n in match.group(1, 2, 3)] for match in matches]
    first, second, last = np.array(numbers).reshape(-1, 3).T  # a month's name counts as 0
    day_first, month_first = any((first > 12) & (second < 13)), any((second > 12) & (first < 13))
    could_be_year_first = all(len(match[1]) == 2 and 1 <= int(match[3]) <= 31 for match in matches)
    if day_first and not month_first and could_be_year_first:
        if first.max() > 31:
            return "year_first", []
        note = f"The date `{matches[0][0].strip()}` could have the day or the year first."
        if np.ptp(last) > np.ptp(first) or style.six_digits:  # years vary less than days do
            raise UserError(f"{note} {_ASK_ORDER}.")
        return "day_first", [f"{note} The day is assumed to be first. {_ASK_ORDER}."]
    if day_first == month_first:
        return None, []
    return "day_first" if day_first else "month_first", []


def _match_numbers(date: str) -> re.Match[str] | None:
    """Match a date of three numbers, after dropping leading words or moving a leading time."""
    return _THREE_NUMBERS.match(_PREFIX.sub(r"\2 \1", date))


def _add_separators(date: str, style: DateStyle) -> str:
    """Add separators to a date that is all digits. A spreadsheet may have dropped a leading 0."""
    digits = date.removesuffix(".0")
    match = _YEAR_FIRST.fullmatch(digits)
    if match and (len(digits) not in (6, 10) or style.year_first_digits):
        return f"{match[1]}-{match[2] or '01'}-{match[3] or '01'}T{(match[4] or '').ljust(6, '0')}"
    if re.fullmatch(r"\d{3,4}(19|20)\d\d|\d{6}" + r"|\d{5}" * style.six_digits, digits):
        return re.sub(r"(..)(..)(.*)", r"\1.\2.\3", digits.zfill(8 if digits[6:] else 6))
    return date


def parse_dates(spellings: pa.Array, style: DateStyle, file: str) -> Floats:
    """Return each date in seconds since 1970, or NaN for a value that is not a date."""
    if flags(pc.match_substring_regex(spellings, _NUMBER)).any():
        spellings = pa.array([_add_separators(date, style) for date in spellings.to_pylist()])
    numeric = flags(pc.match_substring_regex(spellings, _NUMBER))
    seconds, rest = np.full(len(spellings), np.nan), spellings.filter(~numeric)
    seconds[numeric] = _parse_counts(spellings.filter(numeric).cast(pa.float64()).to_numpy())
    for timestamp_type in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            seconds[~numeric] = rest.cast(timestamp_type).cast(pa.int64()).to_numpy() / 1e6
            break
    else:
        moments = (_parse_text(date[:101], style, file) for date in rest.to_pylist())
        seconds[~numeric] = [moment.timestamp() if moment else np.nan for moment in moments]
    return np.where(np.abs(seconds) < 4e9, seconds, np.nan)  # from 1843 to 2096


def _parse_counts(numbers: Floats) -> Floats:
    """Convert spreadsheet days or Unix times (s, ms, µs or ns) to seconds. Before 1973 is NaN."""
    units = np.select([numbers >= 1e17, numbers >= 1e14, numbers >= 1e11], [1e9, 1e6, 1e3], 1.0)
    days = np.where(numbers >= 27_000, (numbers - _DAYS_FROM_1900_TO_1970) * 86400, np.nan)
    return np.where(numbers >= 1e8, numbers / units, days)


def _parse_text(date: str, style: DateStyle, file: str) -> datetime | None:
    order, year_first = style.order, style.order == "year_first"
    if match := _match_numbers(date):
        first, second, last = map(int, match.group(1, 2, 3))
        if order is None or (year_first and last > 99):
            if first != second and max(first, second) <= 12:
                raise UserError(f"The date `{date}` in {file} is ambiguous. {_ASK_ORDER}.")
            order = "day_first" if first > 12 else "month_first"
        orders = {"day_first": (last, second, first), "month_first": (last, first, second)}
        year, month, day = orders.get(order, (first, second, last))
        iso = f"{_full_year(year)}-{month:02}-{day:02} {match[4]}".strip()
        return _parse_english(iso) if month <= 12 else None  # dateutil would swap day and month
    text, time = _split_time(date)
    if (moment := _parse_english(date, year_first)) or not text:
        return moment
    return _parse_english(f"{_iso_day(text, year_first, style.language)[0]} {time}")


def _split_time(date: str) -> tuple[str, str]:
    """Return the day and the time, without the words around them. The day must have a year."""
    match = _AMONG_WORDS.fullmatch(date[:101])
    word, numbers, time = match.groups("") if match else ("", "", "")
    has_month = re.search(r"[^\W\d]{3}|\d\D+\d+\D+\d|[月월]", numbers)
    day = numbers if has_month else word + numbers
    return day if re.search(r"\d{4}|\d\D+\d\d", day) else "", time


def _parse_english(date: str, year_first: bool = False) -> datetime | None:
    from dateutil import parser

    # dateutil would read GMT+2 as POSIX does, two hours west.
    date = re.sub(r"(GMT|UTC) ?(?=[-+]\d)| \([\w ]+\)$", "", date)
    with suppress(ValueError):
        moment = datetime.fromisoformat(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    with suppress(ValueError, OverflowError):
        parse = partial(parser.parse, date, yearfirst=year_first, tzinfos=_zone_offset)
        # dateutil fills in missing parts from the default, so two defaults reveal a partial date.
        first, second = (parse(default=datetime(n, n, 1, tzinfo=UTC)) for n in (4, 8))
        return first.replace(_full_year(first.year, date)) if first == second else None
    return None


@lru_cache(maxsize=100_000)
def _iso_day(date: str, year_first: bool, language: str | None = None) -> tuple[str, str]:
    """Return a day in any language as `2024-03-25`, and that language; or two empty strings."""
    from dateparser.date import DateDataParser

    settings: dict[str, object] = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"]}
    settings |= {"PREFER_DAY_OF_MONTH": "first", "TIMEZONE": "UTC", "NORMALIZE": date.isascii()}
    settings["DATE_ORDER"] = "YMD" if year_first or date[:4].isdigit() else "DMY"
    parsed = DateDataParser(locales=language and [language], settings=settings).get_date_data(date)
    if day := parsed.date_obj:
        return f"{_full_year(day.year, date)}-{day:%m-%d}", parsed.locale
    return _iso_day(date, year_first) if language else ("", "")


def _full_year(year: int, date: str = "") -> int:
    """Put a two-digit year between 1950 and 2049. The date libraries would put it near today."""
    return year if year > 99 and (not date or str(year) in date) else (year + 50) % 100 + 1950


def _zone_offset(zone: str | None, stated: int | None) -> int:
    """Return a zone's offset in seconds. dateutil's default could use the machine's own zone."""
    return int(3600 * _ZONES.get(zone or "UTC", 0)) if stated is None else stated
