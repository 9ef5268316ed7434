"""A dataset's account: how many rows were read and kept, and why the others were dropped."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename

import numpy as np

from reviewfit.arrays import Bytes, Floats, Ints
from reviewfit.corpus.scales import Scale
from reviewfit.io.ratings import class_advice
from reviewfit.io.rows import MALFORMED, NO_PART, Fault, FileReport, ReadReport, RowShard
from reviewfit.paths import SAMPLE
from reviewfit.record import Record

SIDES = {1: "positive", -1: "negative"}
_MAX_EXAMPLES = 5
_MAX_BARS = 20
_READ_AS_WINDOWS = "that UTF-8 does not allow had to be read as Windows-1252"
RENAMED_FIELD_FIX = "give the field one name throughout, or repeat `--text` for each name of a text"
_PROBLEMS_AND_FIXES = {
    Fault.MALFORMED: ("do not fit the file's layout", "check `format`"),
    Fault.UNREADABLE_LABEL: ("have a label that is no rating", "check `label` or `positive`"),
    Fault.OUT_OF_SCALE: ("have a label outside the scale", "check `rating_scale`"),
    Fault.UNREADABLE_DATE: (
        "have a date that cannot be read",
        "check `split.date_order`, and that each is a full date and not a relative one",
    ),
    Fault.UNKNOWN_SPLIT: ("are not train, validation or test", "check `split.column`"),
    Fault.RENAMED_FIELD: ("seem to have a needed field under another name", RENAMED_FIELD_FIX),
}


@dataclass(frozen=True)
class Position:
    unit: str  # such as `line` or `row`
    number: int
    file: str

    def __str__(self) -> str:
        return f"{self.unit} {self.number} of {self.file}"


@dataclass(frozen=True)
class Account(Record):
    """What was read. Its fields are keys in profiles/*.json and `inspect --json`."""

    format: str | None
    encoding: str | None
    text: str | list[str] | None  # a list only if detection joined two columns, like pros and cons
    label: str | None
    columns: list[str]
    files: list[str]
    scale: tuple[float, float]
    kind: str
    read: int
    kept: int
    dropped: dict[str, int]  # by reason, as are `lines`, `examples` and `positions`
    lines: dict[str, list[str]]  # `positions` as text
    examples: dict[str, list[str]]  # of bad values
    notes: list[str]
    synthetic: bool
    labels: dict[str, int]  # the number of kept rows with each label
    positions: dict[str, list[Position]]  # of the first rows dropped for each reason
    classes: Sequence[str] = ()  # with `task: multiclass`, the names of the labels 0, 1, ...

    def strata(self, y: Floats) -> Ints:
        """Return each label's class: its number, or else 1, 0 or -1 for its side of the scale."""
        return (y if self.classes else np.sign(y - sum(self.scale) / 2)).astype(np.int8)

    @property
    def stratum_names(self) -> dict[int, str]:
        """Return the names of the classes that a fit needs, by their values in `strata`."""
        return {number: f"`{name}`" for number, name in enumerate(self.classes)} or SIDES

    def first_seen(self, reason: str) -> list[str]:
        """Return a reason's positions as text, without the file name if there is only one file."""
        positions = self.positions.get(reason, [])
        return [f"{at.unit} {at.number}" if len(self.files) == 1 else str(at) for at in positions]

    @property
    def text_columns(self) -> str | None:
        return ", ".join(self.text) if isinstance(self.text, list) else self.text


def build_account(
    shards: Sequence[RowShard], fault: Bytes, scale: Scale, labels: dict[str, int], notes: list[str]
) -> Account:
    reports = [shard.report for shard in shards]
    files = [file for report in reports for file in report.files]
    counts = np.bincount(fault, minlength=len(Fault))
    faults = [reason for reason in Fault if reason != Fault.NONE and counts[reason]]
    positions = {reason.reason: _positions(shards, fault, reason) for reason in faults}
    examples: dict[str, list[str]] = {}
    for report in reports:
        for name, values in report.examples.items():
            examples[name] = list(dict.fromkeys([*examples.get(name, ()), *values]))[:_MAX_EXAMPLES]
    plans = [file.plan for file in files]
    text = list(dict.fromkeys(name for plan in plans for name in plan.text))
    notes = [*(note for report in reports for note in report.notes), *notes]
    paired = any(plan.text[1:] and not plan.text_named for plan in plans)  # such as pros and cons
    return Account(
        format=_join_distinct(plan.format for plan in plans),
        encoding=_join_distinct(plan.encoding for plan in plans),
        text=text if paired else _join_distinct(text),
        label=_join_distinct(plan.label for plan in plans),
        columns=list(dict.fromkeys(name for plan in plans for name in plan.columns)),
        files=list(dict.fromkeys(plan.name for plan in plans)),
        scale=(scale.low, scale.high),
        kind=scale.kind,
        read=len(fault),
        kept=int(counts[Fault.NONE]),
        dropped={reason.reason: int(counts[reason]) for reason in faults},
        lines={name: list(map(str, first)) for name, first in positions.items()},
        examples=examples,
        notes=list(dict.fromkeys([*notes, *_notes(reports, files, scale)])),
        synthetic=any(plan.name == SAMPLE for plan in plans),
        labels=labels,
        positions=positions,
    )


def label_bars(values: Floats, counts: Ints) -> dict[str, int]:
    """Return the bars of a histogram: one for each label, or ten ranges if there are many."""
    if values.size <= _MAX_BARS:
        return {f"{value:g}": int(count) for value, count in zip(values, counts, strict=True)}
    totals, edges = np.histogram(values, _MAX_BARS // 2, weights=counts)
    return {f"{edge:.3g}+": int(total) for edge, total in zip(edges, totals, strict=False)}


def malformed_error(account: Account, max_malformed: float) -> str | None:
    """Return an error message if the share of malformed rows is over `max_malformed`."""
    counts = {fault: account.dropped.get(fault.reason, 0) for fault in MALFORMED}
    total, read = sum(counts.values()), account.read
    if not total or total / read <= max_malformed:
        return None
    worst = max(counts, key=lambda fault: counts[fault])
    (problem, fix), examples = _PROBLEMS_AND_FIXES[worst], account.examples.get(worst.reason, [])
    values = f" ({', '.join(f'`{value}`' for value in examples)})" if examples else ""
    if worst == Fault.UNREADABLE_LABEL and len(examples) > 1:
        fix, values = f"check `label`, or {class_advice(examples)}", ""
    elif worst == Fault.OUT_OF_SCALE:
        ends = [*account.scale, *map(float, examples)]
        fix += f", as in `--rating-scale {min(ends):g} {max(ends):g}`"
    return (
        f"{total:,} of {read:,} rows ({total / read:.1%}) are malformed, and `max_malformed` "
        f"allows {100 * max_malformed:g}%: {counts[worst]:,} {problem}{values}, first at "
        f"{account.positions[worst.reason][0]}. To read them, {fix}. To go on without them, give "
        f"`--max-malformed {math.ceil(100 * total / read)}%`."
    )


def _join_distinct(names: Iterable[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(name for name in names if name)) or None


def _positions(shards: Sequence[RowShard], fault: Bytes, reason: Fault) -> list[Position]:
    """Return where the first rows with this fault are. Each shard numbers its lines from 1."""
    first_faulty = np.flatnonzero(fault == reason)[:_MAX_EXAMPLES].tolist()
    positions = []
    first_row = lines_before = 0
    for rows, report in shards:
        line_offsets = []
        for file in report.files:
            line_offsets.append(lines_before if file.continued else 0)
            lines_before = line_offsets[-1] + file.lines
        for row in (row - first_row for row in first_faulty if 0 <= row - first_row < len(rows)):
            index, line = (rows.take(name, np.array([row]))[0].as_py() for name in ("file", "line"))
            plan = report.files[index].plan
            positions.append(Position(plan.unit, line + line_offsets[index], plan.name))
        first_row += len(rows)
    return positions


def _notes(reports: list[ReadReport], files: list[FileReport], scale: Scale) -> Iterator[str]:
    stray = Counter[tuple[str, str | None]]()  # undecodable input, by file name and encoding
    for file in files:
        stray[file.plan.name, None if file.lenient else file.plan.encoding] += file.stray
    for (name, codec), count in list((+stray).items())[:_MAX_EXAMPLES]:  # + drops zero counts
        if codec:
            problem = f"{_with_plural(count, 'character')} could not be read as {codec}"
        else:
            problem = f"{_with_plural(count, 'byte')} {_READ_AS_WINDOWS}"
        yield f"In {name}, {problem}. If letters look wrong, give another `--encoding`."
    if scale.note:
        yield scale.note
    skipped = {name: reason for report in reports for name, reason in report.skipped.items()}
    for reason in dict.fromkeys(skipped.values()):
        names = [basename(name.split("::")[-1]) for name in skipped if skipped[name] == reason]
        distinct = list(dict.fromkeys(names))
        more = " and others" if len(distinct) > _MAX_EXAMPLES else ""
        listed = ", ".join(distinct[:_MAX_EXAMPLES])
        yield f"Left out {_with_plural(len(names), 'file')} ({reason}): {listed}{more}."
    if empty := sum(file.empty_rows for file in files):
        yield f"Passed over {_with_plural(empty, 'empty row')}."
    if any(file.plan.part != NO_PART for file in files):
        yield "The files' names split the reviews into train and test. One without either is train."
    if any(file.plan.name == SAMPLE for file in files):
        yield "The built-in sample is synthetic: a small program wrote its reviews."


def _with_plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
