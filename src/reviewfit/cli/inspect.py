"""`reviewfit inspect`: what is detected in a file, and which rows are kept."""

import argparse
import json
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.config.choices import FORMATS
from reviewfit.config.keys import Join
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.corpus.accounting import Account, label_bars, malformed_error
from reviewfit.corpus.labels import Labels, resolve_labels
from reviewfit.errors import UserError
from reviewfit.io.read_report import RowShard
from reviewfit.io.reading import Reading
from reviewfit.io.rows import SCHEMA
from reviewfit.paths import is_url, split_members
from reviewfit.progress import printed

_SHOWN_ROWS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="+", metavar="FILE", help="a file, folder, glob, archive[::glob] or URL")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the accounting as JSON")
    output.add_argument("--rows", action="store_true", help="print each kept review as JSON")
    add("--text", action="append", metavar="COLUMN", help="the text; repeat it for several")
    add("--label", metavar="COLUMN", help="the rating or class")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", help="such as utf-8, utf-16 or windows-1252")
    add("--rating-scale", nargs=2, type=float, metavar=("LOW", "HIGH"), help="the scale's ends")
    add("--neutral", choices=("drop", "keep"), default="drop", help="labels at the midpoint")
    add("--positive", action="append", metavar="VALUE", help="a value of the positive class")
    add("--negative", action="append", metavar="VALUE", help="a value of the negative class")
    add("--join", nargs=2, metavar=("FILE", "KEY"), help="a table that supplies the label")
    add("--time", metavar="COLUMN", help="dates to check, as a split by time reads them")
    add("--date-order", choices=("day_first", "month_first"), help="for dates like 01/02/2024")


def main(arguments: argparse.Namespace) -> int:
    scale = arguments.rating_scale
    if scale and not -np.inf < scale[0] < scale[1] < np.inf:
        raise UserError("`--rating-scale` takes the lowest label and then the highest.")
    with tempfile.TemporaryDirectory() as folder:
        source = _source(arguments, Path(folder))
        reading = Reading(source)
        rows, first = _without_text(reading)
        spec = LabelSpec(scale, arguments.neutral, max_malformed=1)
        labels = resolve_labels([RowShard(rows, reading.report)], spec)
        stop = malformed_error(labels.account, LabelSpec().max_malformed)
        if arguments.rows:
            # The scale is known only after the last row, so a long file is read a second time.
            whole = first is not None and len(first) == len(rows)
            _print_rows([first] if whole else Reading(source), labels)
            if stop:
                print(f"A run would stop: {stop}", file=sys.stderr)
        elif arguments.json:
            print(json.dumps({**labels.account.to_dict(), "stop": stop}, indent=2))
        else:
            print("\n".join(_report(labels, first, stop)))
    return 0


def _source(arguments: argparse.Namespace, downloads: Path) -> Source:
    keys = ("format", "encoding", "text", "label", "positive", "negative", "time", "date_order")
    paths = [_local(location, downloads / str(n)) for n, location in enumerate(arguments.path)]
    source = Source(paths, **{key: getattr(arguments, key) for key in keys})
    if arguments.join:
        location, key = arguments.join
        source = replace(source, join=Join(path=_local(location, downloads / "join"), key=key))
    return source


def _local(location: str, target: Path) -> str:
    if not is_url(location):
        return location
    from reviewfit.io.download import download

    url, pattern = split_members(location)
    download(url, target, None, printed("download"))
    return str(target) if pattern is None else f"{target}::{pattern}"


def _without_text(reading: Reading) -> tuple[pa.Table, pa.RecordBatch | None]:
    """Every row without its text, and the first batch with it."""
    progress = printed("inspect")
    batches, first, count = [], None, 0
    for batch in reading:
        first = batch if first is None else first
        batches.append(batch.drop_columns("text"))
        count += len(batch)
        progress(f"{count:,} rows")
    return pa.Table.from_batches(batches, SCHEMA.remove(SCHEMA.get_field_index("text"))), first


def _print_rows(batches: list[pa.RecordBatch] | Reading, labels: Labels) -> None:
    start = 0
    for batch in batches:
        here = slice(start, start + len(batch))
        texts = batch["text"].filter(labels.kept[here]).to_pylist()
        for label, text in zip(labels.y[here][labels.kept[here]].tolist(), texts, strict=True):
            print(json.dumps({"label": int(label) if label.is_integer() else label, "text": text}))
        start += len(batch)


def _report(labels: Labels, first: pa.RecordBatch | None, stop: str | None) -> Iterator[str]:
    account = labels.account
    files = account.files
    yield f"files     {', '.join(files[:3])}{f' and {len(files) - 3} more' if files[3:] else ''}"
    yield f"format    {account.format}"
    if account.encoding:
        yield f"encoding  {account.encoding}"
    yield f"columns   {_printable(', '.join(account.columns), 400)}"
    yield f"text      {account.text or '(none)'}"
    low, high = labels.scale
    yield (
        f"label     {account.label} ({labels.kind}, {low:g} to {high:g}; "
        f"above {(low + high) / 2:g} is positive)"
    )
    read, kept = account.read, account.kept
    yield f"\nread {read:,} = kept {kept:,} + dropped {read - kept:,}"
    for reason, count in account.dropped.items():
        yield f"  {reason:<17}{count:>9,}  {_first_seen(account, reason)}"
    yield from _histogram(account.labels)
    if first is not None and labels.kept[: len(first)].any():
        yield "\nfirst reviews"
        for row in np.flatnonzero(labels.kept[: len(first)])[:_SHOWN_ROWS]:
            yield f"  {labels.y[row]:>4g}  {_printable(first['text'][int(row)].as_py(), 88)}"
    for note in [*account.notes, *([f"A run would stop: {stop}"] if stop else [])]:
        yield "\n" + textwrap.fill(note, 100, break_long_words=False, break_on_hyphens=False)


def _first_seen(account: Account, reason: str) -> str:
    positions = account.first_seen(reason)
    more = ", ..." if account.dropped[reason] > len(positions) else ""
    values = ", ".join(f"`{_printable(v, 40)}`" for v in account.examples.get(reason, ()))
    return ", ".join(positions) + more + (f" ({values})" if values else "")


def _histogram(counts: dict[str, int]) -> Iterator[str]:
    if len(counts) > 20:
        counts = label_bars(np.array(list(counts), np.float64), np.array(list(counts.values())))
    if counts:
        yield "\nlabels kept"
    for label, count in counts.items():
        yield f"  {label:>6}{count:>11,}  {'#' * round(40 * count / max(counts.values()))}"


def _printable(text: str, width: int) -> str:
    """One line, without the control characters that a terminal would obey."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * width]).split())
    return line if len(line) <= width else line[: width - 3] + "..."
