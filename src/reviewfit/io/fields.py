"""From a file's columns of strings to rows: text, label, date and part, or else a fault."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reviewfit.arrays import Bools, Bytes, Floats, Ints
from reviewfit.config.specs import Source
from reviewfit.io.columns import ChosenColumns
from reviewfit.io.dates import parse_dates
from reviewfit.io.joining import Joined
from reviewfit.io.limits import MAX_REVIEW, too_long
from reviewfit.io.ratings import MISSING, classify, parse_rating
from reviewfit.io.records import Records, flags
from reviewfit.io.rows import NO_PART, PARTS, SCHEMA, Fault, id_field

_EXAMPLES = 5


@dataclass(frozen=True)
class Layout:
    """What holds for every row of one file."""

    name: str
    index: int
    columns: ChosenColumns
    part: int
    counted: bool
    date_order: str | None


@dataclass
class Spellings:
    """What the values read so far have shown, beyond the rows themselves."""

    stars: bool = False
    tops: set[float] = field(default_factory=set)
    examples: dict[str, list[str]] = field(default_factory=dict)  # of bad values, by reason

    def add_example(self, fault: Fault, value: str) -> None:
        examples = self.examples.setdefault(fault.reason, [])
        if len(examples) < _EXAMPLES and value[:40] not in examples:
            examples.append(value[:40])


def rows_of(
    records: Records, layout: Layout, source: Source, joined: Joined | None, seen: Spellings
) -> pa.RecordBatch:
    """One row for each record. A row's first fault is the one that counts."""
    size = len(records.line)
    fault = np.zeros(size, np.uint8)
    values = {role: records.columns[name] for role, name in layout.columns.others.items()}
    text = _text(records, layout)
    length = pc.binary_length(text).to_numpy()
    if length.max(initial=0) > MAX_REVIEW:
        raise too_long(layout.name, int(records.line[length.argmax()]))
    if records.malformed is not None:
        _mark(fault, records.malformed, Fault.MALFORMED)
    if "label" in values and len(layout.columns.text) == 1 and not layout.columns.text[0].isdigit():
        heading = pc.equal(values["label"], layout.columns.others["label"])
        heading = pc.and_(heading, pc.equal(text, layout.columns.text[0]))
        _mark(fault, flags(heading), Fault.REPEATED_HEADER)
    if joined and layout.columns.joined:
        matches = joined.rows_of(values["key"])
        values |= {role: joined.columns[role].take(matches) for role in layout.columns.joined}
        if "label" in layout.columns.joined:
            _mark(fault, flags(matches.is_null()), Fault.NOT_JOINED)
    _mark(fault, length == 0, Fault.NO_TEXT)

    label, worded = np.full(size, np.nan), np.zeros(size, np.bool_)
    time = np.full(size, np.nan)
    part: Ints = np.full(size, layout.part, np.int8)
    if "label" in values:
        label, worded = _labels(values["label"], source, fault, seen)
    if "time" in values:
        time = _times(values["time"], layout, fault, seen)
    if "column" in values:
        part = _parts(values["column"], fault, seen)
    nothing = pa.nulls(size, pa.large_string())
    group = pc.utf8_trim_whitespace(values.get("group", nothing))
    arrays = {
        "text": text,
        "counted": np.full(size, layout.counted),
        "label": label,
        "worded": worded,
        "group": pc.if_else(pc.equal(group, ""), nothing, group),
        "time": time,
        "part": part,
        "fault": fault,
        "file": np.full(size, layout.index, np.int32),
        "line": records.line,
    }
    rows = pa.record_batch([arrays[name] for name in SCHEMA.names], schema=SCHEMA)
    for index, name in enumerate(layout.columns.ids):
        rows = rows.append_column(id_field(index), records.columns[name])
    return rows


def _mark(fault: Bytes, where: Bools, reason: Fault) -> None:
    fault[where & (fault == Fault.NONE)] = reason


def _text(records: Records, layout: Layout) -> pa.Array:
    """Several columns become paragraphs, so that no n-gram runs from a title into the text."""
    parts = [
        pc.utf8_trim_whitespace(records.columns[name].fill_null("")) for name in layout.columns.text
    ]
    if len(parts) > 1:
        gap = pa.scalar("\n\n", pa.large_string())
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, gap))
    return parts[0] if parts else pa.nulls(len(records.line), pa.large_string()).fill_null("")


def _distinct(values: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values, and each row's index among them: each is then parsed only once."""
    encoded = pc.utf8_trim_whitespace(values.fill_null("")).dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _mark_values(
    fault: Bytes, faults: Bytes, distinct: pa.Array, index: Ints, seen: Spellings, shown: Fault
) -> None:
    """Gives each sound row the fault of its value, and keeps examples of the fault `shown`."""
    sound = fault == Fault.NONE
    fault[sound] = faults[index[sound]]
    for value in np.unique(index[fault == shown])[:_EXAMPLES]:
        seen.add_example(shown, distinct[int(value)].as_py())


def _labels(
    values: pa.Array, source: Source, fault: Bytes, seen: Spellings
) -> tuple[Floats, Bools]:
    distinct, index = _distinct(values)
    if source.categorical:
        positive, negative = source.positive or (), source.negative or ()
        ratings = [classify(value, positive, negative) for value in distinct.to_pylist()]
    else:
        ratings = [parse_rating(value) for value in distinct.to_pylist()]
    seen.stars |= any(rating.stars for rating in ratings)
    seen.tops |= {rating.top for rating in ratings if rating.top}
    faults = np.array([rating.fault for rating in ratings], np.uint8)
    _mark_values(fault, faults, distinct, index, seen, Fault.UNREADABLE_LABEL)
    label = np.array([rating.value for rating in ratings], np.float64)
    return label[index], np.array([rating.worded for rating in ratings], np.bool_)[index]


def _times(values: pa.Array, layout: Layout, fault: Bytes, seen: Spellings) -> Floats:
    distinct, index = _distinct(values)
    missing = flags(pc.is_in(pc.utf8_lower(distinct), pa.array(sorted(MISSING), distinct.type)))
    seconds = np.full(len(distinct), np.nan)
    seconds[~missing] = parse_dates(distinct.filter(~missing), layout.date_order, layout.name)
    faults = np.select([missing, np.isnan(seconds)], [Fault.NO_DATE, Fault.UNREADABLE_DATE])
    _mark_values(fault, faults.astype(np.uint8), distinct, index, seen, Fault.UNREADABLE_DATE)
    return seconds[index]


def _parts(values: pa.Array, fault: Bytes, seen: Spellings) -> Ints:
    distinct, index = _distinct(values)
    parts = np.array([PARTS.get(name.lower(), NO_PART) for name in distinct.to_pylist()], np.int8)
    faults = np.where(parts == NO_PART, Fault.UNKNOWN_SPLIT, Fault.NONE).astype(np.uint8)
    _mark_values(fault, faults, distinct, index, seen, Fault.UNKNOWN_SPLIT)
    return parts[index]
