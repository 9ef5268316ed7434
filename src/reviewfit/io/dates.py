"""Dates in their usual spellings, as seconds since 1970. A time without a zone is in UTC."""

import functools
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Floats
from reviewfit.config.choices import DateOrder
from reviewfit.errors import UserError
from reviewfit.io.evidence import present
from reviewfit.io.plan import DateStyle
from reviewfit.io.records import flags

_THREE_NUMBERS = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)(?:[-/. ]|[,.] )(\d{4}|\d\d)(?!\d),?(.*)")
_AROUND_MONTH = re.compile(r"(\d\d?)[-/. ]+[^\W\d]{3,9}[-/., ]+(\d\d)(?![\d:])")  # 24-Mar-05
# Words before three numbers are dropped, and a time there is moved behind them.
_PREFIX = re.compile(r"^(?:\D+|(\d\d?:[\d:]+(?: ?[AaPp][Mm])?)[.,]* )(\d\d?[-/.]\d\d?[-/.].*)")
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d)(?:(0[1-9]|1[0-2])(?:([0-3]\d)((?:[0-5]\d){,3}))?)?")
_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?$"
_DAYS_FROM_1900_TO_1970 = 25569  # as spreadsheets count them
# Hours east of UTC. The American names are those of RFC 2822.
_ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6}
_ZONES |= {"PST": -8, "PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "MEZ": 1, "MESZ": 2}
_ZONES |= {
    "WAT": 1,
    "CAT": 2,
    "SAST": 2,
    "EAT": 3,
    "MSK": 3,
    "PKT": 5,
    "WIB": 7,
    "HKT": 8,
    "SGT": 8,
}
_ZONES |= {"KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_OFFSETS = {zone: 3600 * hours for zone, hours in _ZONES.items()} | {"ACST": 34200, "ACDT": 37800}
_ASK = "Set `split.date_order`: " + " or ".join(f"`--date-order {o}`" for o in get_args(DateOrder))
_FEWEST_TO_REFUSE, _MOST_TRIED = 5, 24  # distinct dates


def date_style(values: Sequence[str], order: str | None, column: str) -> DateStyle:
    """Return how a column's first values write a date. `column` names it in the messages."""
    dates = list(dict.fromkeys(present(values, len(values))))
    numbers = [date.removesuffix(".0") for date in dates if re.fullmatch(r"\d{5,10}(\.0)?", date)]
    style = DateStyle(
        order=order,
        year_first_digits=all(map(_YEAR_FIRST.fullmatch, numbers)),
        six_digits=any(len(number) == 6 for number in numbers),
    )
    zones = {z for d in dates for z in re.findall(r"\d:\d\d (?:.M )?(?!.M\b)([A-Z]{2,5})\b", d)}
    notes = [f"Times in `{zone}` are read as UTC." for zone in sorted(zones - _OFFSETS.keys())]
    if not order:
        order, doubts = _evident_order([_punctuated(date, style) for date in dates], style)
        notes += doubts
    worded = {re.sub(r"\d+", "0", date): date for date in dates if re.search(r"[^\W\d]{3}", date)}
    foreign = [date for date in [*worded.values()][:_MOST_TRIED] if not _in_english(date, style)]
    languages = [language for date in foreign if (language := _read_foreign(date)[1])]
    style = replace(
        style, order=order, notes=notes, language=max(languages, key=languages.count, default=None)
    )
    tried = dates[:: len(dates) // _MOST_TRIED + 1]
    if (
        tried[_FEWEST_TO_REFUSE - 1 :]
        and np.isnan(parse_dates(pa.array(tried), style, column)).all()
    ):
        cure = "Name a column whose dates have a year and a month, such as 2024-03-25."
        if any(_read_foreign(date, kind="relative-time")[0] for date in tried[:3]):
            cure = f"They are relative to the day of the export, which is not known. {cure}"
        raise UserError(
            f"No date can be read in {column}, which holds `{tried[0][:40]}`, `{tried[1][:40]}` and the like. {cure}"
        )
    return style


def _evident_order(dates: Sequence[str], style: DateStyle) -> tuple[str | None, list[str]]:
    """Return the order of day, month and year that the dates show, and a note on any doubt."""
    numeric = [found for found in map(_three_numbers, dates) if found]
    found = numeric or [found for found in map(_AROUND_MONTH.match, dates) if found]
    if not found:
        return None, []
    first, last = np.array([match.group(1, 3 if numeric else 2) for match in found], int).T
    second = np.array([int(match[2]) for match in numeric])
    day_first = not numeric or any((first > 12) & (second < 13))
    month_first = bool(numeric) and any((second > 12) & (first < 13))
    if day_first == month_first:
        return None, []
    if month_first or last.min() < 1 or last.max() > 31 or any(len(m[1]) == 1 for m in found):
        return "month_first" if month_first else "day_first", []
    if first.max() > 31:
        return "year_first", []
    doubt = f"The date `{found[0][0].strip()}` could have the day or the year first."
    if np.ptp(last) > np.ptp(first) or style.six_digits:  # years lie closer together than days do
        raise UserError(f"{doubt} {_ASK}.")
    cure = "If it is the year, set `date_order`: `--date-order year_first`."
    return "day_first", [f"{doubt} It is read as the day. {cure}"]


def _three_numbers(date: str) -> re.Match[str] | None:
    return _THREE_NUMBERS.match(_PREFIX.sub(r"\2 \1", date.strip()))


def _punctuated(date: str, style: DateStyle) -> str:
    """Put separators into a date that is all digits. A spreadsheet may have dropped a first 0."""
    digits = date.removesuffix(".0")
    found = _YEAR_FIRST.fullmatch(digits)
    if found and (len(digits) not in (6, 10) or style.year_first_digits):
        return f"{found[1]}-{found[2] or '01'}-{found[3] or '01'}T{(found[4] or '').ljust(6, '0')}"
    if re.fullmatch(r"\d{3,4}(19|20)\d\d|\d{6}" + r"|\d{5}" * style.six_digits, digits):
        return re.sub(r"(..)(..)(.*)", r"\1.\2.\3", digits.zfill(8 if digits[6:] else 6))
    return date


def parse_dates(spellings: pa.Array, style: DateStyle, file: str) -> Floats:
    """Return each date in seconds since 1970, or NaN for what is no date."""
    numeric = flags(pc.match_substring_regex(spellings, _NUMBER))
    if numeric.any():
        spellings = pa.array([_punctuated(date, style) for date in spellings.to_pylist()])
        numeric = flags(pc.match_substring_regex(spellings, _NUMBER))
    seconds, rest = np.full(len(spellings), np.nan), spellings.filter(~numeric)
    seconds[numeric] = _from_count(spellings.filter(numeric).cast(pa.float64()).to_numpy())
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            seconds[~numeric] = rest.cast(kind).cast(pa.int64()).to_numpy() / 1e6
            return seconds
    moments = (_from_words(date[:101], style, file) for date in rest.to_pylist())
    seconds[~numeric] = [moment.timestamp() if moment else np.nan for moment in moments]
    return seconds


def _from_count(numbers: Floats) -> Floats:
    """Read a spreadsheet's days, or seconds to nanoseconds that fall between 1973 and 2096."""
    units = np.select([numbers >= 1e17, numbers >= 1e14, numbers >= 1e11], [1e9, 1e6, 1e3], 1.0)
    seconds = np.where((numbers >= 1e8) & (numbers < 4e9 * units), numbers / units, np.nan)
    is_day = (numbers >= 27_000) & (numbers < 70_000)
    return np.where(is_day, (numbers - _DAYS_FROM_1900_TO_1970) * 86400, seconds)


def _from_words(date: str, style: DateStyle, file: str) -> datetime | None:
    if found := _three_numbers(date):
        first, second, last = map(int, found.group(1, 2, 3))
        order = style.order
        if order is None or (order == "year_first" and last > 99):
            if first != second and max(first, second) <= 12:
                raise UserError(f"The date `{date}` in {file} is ambiguous. {_ASK}.")
            order = "day_first" if first > 12 else "month_first"
        orders = {"day_first": (last, second, first), "month_first": (last, first, second)}
        year, month, day = orders.get(order, (first, second, last))
        iso = f"{_full_year(year)}-{month:02}-{day:02} {found[4].strip()}".strip()
        return _in_english(iso, style) if month <= 12 else None
    # Words may stand before a date: try without all but the last of them, and then without any.
    words = re.match(r"\D*?(\S+\s*)?(?=\d{4}[-/.]|\d.*?[^\W\d]{2}|\d\d?\W+\d{4})(?<![-/.\d])", date)
    starts = [0, max(words.start(1), 0), words.end()] if words else [0]
    for text in dict.fromkeys(date[start:] for start in starts):
        if text != date and re.fullmatch(r"\d\d?\W+\d{4}.*", text):
            continue  # the word that was dropped was its month
        if moment := _in_english(text, style):
            return moment
        if re.search(r"[^\W\d]{2}", text) and re.search(r"\d\D*\d\D*\d", text):
            for language in dict.fromkeys([style.language, None]):
                if moment := _read_foreign(text, language, style.order == "year_first")[0]:
                    return moment
    return None


def _in_english(date: str, style: DateStyle) -> datetime | None:
    from dateutil import parser

    # dateutil would read GMT+2 as POSIX does, two hours west.
    date = re.sub(r"^Reviewed .*\bon |(GMT|UTC) ?(?=[-+]\d)| \([\w ]+\)$", "", date)
    date = re.sub(r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일] ?", r"\1-\2-\3 ", date)
    with suppress(ValueError):
        moment = datetime.fromisoformat(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    with suppress(ValueError, OverflowError):
        parse = functools.partial(
            parser.parse, yearfirst=style.order == "year_first", tzinfos=_offset
        )
        # What the spelling leaves out would be filled in, and the two would differ.
        one, other = (parse(date, default=datetime(n, n, 1, tzinfo=UTC)) for n in (4, 8))
        return _in_its_century(one, date) if one == other else None
    return None


def _read_foreign(
    date: str, language: str | None = None, year_first: bool = False, kind: str = "absolute-time"
) -> tuple[datetime | None, str | None]:
    """Return the date and its language. Without `language`, all are tried, which is slow."""
    with suppress(ValueError, OverflowError):
        found = _foreign_reader(language, year_first, kind)(date)
        if moment := found["date_obj"]:
            moment = moment.replace(tzinfo=moment.tzinfo or UTC)
            return _in_its_century(moment, date), found["locale"]
    return None, None


@functools.cache
def _foreign_reader(
    language: str | None, year_first: bool, kind: str
) -> Callable[[str], dict[str, datetime]]:
    from dateparser.date import DateDataParser

    settings = {"PARSERS": [kind], "REQUIRE_PARTS": ["month", "year"], "TIMEZONE": "UTC"}
    settings |= {"PREFER_DAY_OF_MONTH": "first", "DATE_ORDER": "YMD" if year_first else "DMY"}
    return DateDataParser(locales=language and [language], settings=settings).get_date_data


def _full_year(year: int) -> int:
    return year if year >= 100 else year + (2000 if year < 50 else 1900)


def _in_its_century(moment: datetime, date: str) -> datetime:
    """The libraries put a year of two digits near today, which may be in the future."""
    return moment if str(moment.year) in date else moment.replace(_full_year(moment.year % 100))


def _offset(zone: str | None, stated: int | None) -> int:
    """Never the machine's own zone, which dateutil would use for a name that it has."""
    return _OFFSETS.get(zone or "UTC", 0) if stated is None else stated
