"""Divide a dataset's reviews into segments, into periods, or into earlier and new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from reviewfit.arrays import Floats, Hashes, Ints
from reviewfit.config.choices import Period
from reviewfit.errors import UserError
from reviewfit.io.rows import Fault, RowShard, read_column
from reviewfit.text.lexicon import sorted_distinct
from reviewfit.themes.findings import FEWEST_REVIEWS, RUN

_DATE_FAULTS = (Fault.UNREADABLE_DATE, Fault.RENAMED_FIELD)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_PERIODS = {"month": 25, "quarter": 20}  # `period: auto` takes a longer one beyond these
_MISSING_DAYS = 3  # for each month of a period: it is incomplete if its dates end this much early

Days = NDArray[np.datetime64]


@dataclass(frozen=True)
class Division:
    """A division of the reviews into segments or periods, by one column."""

    column: str
    names: list[str]  # in order
    steps: Ints  # for periods: the number of years, quarters or months since 1970
    number: Ints  # each review's index into `names`, or -1 if it has no date
    notes: list[str]
    unit: str = ""  # for periods: `year`, `quarter`, `month` or RUN
    seconds: Floats | None = None  # each review's date, since 1970
    cut_off: str = ""  # the last date, if the last period is incomplete

    @property
    def nearly_unique(self) -> bool:
        return 2 * len(self.names) > self.number.size

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.number + 1)[1:]

    def means(self, values: Floats) -> Floats:
        return np.bincount(self.number + 1, values)[1:] / self.sizes

    def blocks(self) -> tuple[Ints, list[str]]:
        """Join small periods into testable blocks. Return each review's block, and the names."""
        sizes, starts, size = self.sizes, [len(self.names)], 0
        for period in reversed(range(sizes.size)):
            size += sizes[period]
            if size >= FEWEST_REVIEWS and not 0 < sizes[:period].sum() < FEWEST_REVIEWS:
                starts, size = [period, *starts], 0
        ends = ([self.names[first], self.names[stop - 1]] for first, stop in pairwise(starts))
        names = ["–".join(dict.fromkeys(pair)) for pair in ends]
        return np.searchsorted(starts[1:], self.number, "right") - (self.number < 0), names


def segments_of(shards: Sequence[RowShard], rows: Ints, by: str) -> Division:
    """Divide the reviews at `rows` into segments. The shards come from `Source.of_segments`."""
    values = read_column(shards, "group").take(rows)
    empty = "(none)"
    while pc.any(pc.equal(values, empty)).as_py():  # a real segment keeps its name
        empty += " (empty)"
    names, number = sorted_distinct(pc.fill_null(values, empty).combine_chunks())
    note = f"Reviews without a `{by}` ({values.null_count:,}) are listed as {empty}."
    notes = [note] if values.null_count else []
    return Division(by, names.to_pylist(), np.arange(len(names)), number, notes)


def periods_of(
    shards: Sequence[RowShard], rows: Ints, date: str, period: Period, max_malformed: float
) -> Division:
    seconds, fault = (read_column(shards, name).to_numpy()[rows] for name in ("time", "fault"))
    dated, unreadable = np.isfinite(seconds), int(np.isin(fault, _DATE_FAULTS).sum())
    reported = (s.report.examples.get(fault.reason, []) for s in shards for fault in _DATE_FAULTS)
    examples = [f"`{value}`" for values in reported for value in values]
    such_as = f", such as {', '.join(examples[:3])}" if unreadable else ""
    if unreadable > max_malformed * rows.size or not dated.any():
        advice = " To go on without them, raise `max_malformed`." if dated.any() else ""
        raise UserError(
            f"`date` names the column `{date}`, but {(~dated).sum():,} of {rows.size:,} reviews "
            f"have no date there that can be read{such_as}. Check `date` and `split.date_order`."
            + advice
        )
    days = np.floor(seconds[dated]).astype("datetime64[s]").astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(int)
    unit = _suitable_period(months) if period == "auto" else period
    number = np.full(rows.size, -1)
    steps, number[dated] = np.unique(months // _MONTHS[unit], return_inverse=True)
    files = (file for shard in shards for file in shard.report.files)
    notes = [note for file in files for note in file.plan.dates.notes]
    if not dated.all():
        undated = f"{(~dated).sum():,}{such_as}"
        notes.append(f"Reviews without a readable `{date}` ({undated}) are in no period.")
    names = [_period_name(int(step) * _MONTHS[unit], unit) for step in steps]
    notes = list(dict.fromkeys(notes))
    return Division(date, names, steps, number, notes, unit, seconds, _cut_off(days, _MONTHS[unit]))


def _suitable_period(months: Ints) -> str:
    """Return the shortest period that gives few enough periods, with enough reviews in each."""
    first, last = np.quantile(months, [0.005, 1], method="nearest")  # a stray date does not count
    for unit, most in _MOST_PERIODS.items():
        length = _MONTHS[unit]
        count, spacing = last // length - first // length + 1, np.gcd.reduce(months - first)
        has_enough = months.size >= FEWEST_REVIEWS * count or count <= 4
        # Dates that are only years lie twelve months apart.
        if count <= most and has_enough and (spacing <= length or spacing % 3):
            return unit
    return "year"


def _cut_off(days: Days, length: int) -> str:
    """Return the last date if its period, of `length` months, goes on for longer."""
    months = days.astype("datetime64[M]")
    last, remaining = days.max(), length - months.max().astype(int) % length
    if np.ptp(days - months):
        missing = ((months.max() + remaining) - last).astype(int) - 1
        return str(last) if missing > _MISSING_DAYS * length else ""
    spacing = np.gcd.reduce((months - months.max()).astype(int))  # the dates name no days
    return str(months.max()) if remaining > spacing > 0 else ""


def runs_of(fingerprints: Hashes, earlier: Hashes, folder: str) -> Division:
    """Divide the reviews into those that the earlier run in `folder` had, and the new ones."""
    is_new = ~np.isin(fingerprints, earlier)
    if is_new.all():
        raise UserError(
            f"The run in {folder}, which `since` names, had none of these reviews. Give the "
            "earlier reviews together with the new ones, as in `reviewfit run new.csv old.csv`."
        )
    names = ["earlier", "new"][: 1 + is_new.any()]
    return Division("since", names, np.arange(len(names)), is_new.astype(np.int64), [], RUN)


def _period_name(months_since_1970: int, period: str) -> str:
    years, month = divmod(months_since_1970, 12)
    suffix = {"year": "", "quarter": f"-Q{month // 3 + 1}", "month": f"-{month + 1:02}"}[period]
    return f"{1970 + years}{suffix}"
