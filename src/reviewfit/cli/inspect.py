"""`reviewfit inspect`: what is detected in a file, and which rows are kept."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from reviewfit.cli.dataset_options import add_dataset_options, dataset_keys
from reviewfit.config.keys import Dataset, Join
from reviewfit.config.specs import LabelSpec, Source
from reviewfit.config.values import validated
from reviewfit.corpus.accounting import Account, label_bars, malformed_error
from reviewfit.corpus.labels import Labels
from reviewfit.errors import UserError
from reviewfit.io.reading import Reading
from reviewfit.io.rows import WITHOUT_TEXT, ReadPlan
from reviewfit.paths import is_url, split_members
from reviewfit.progress import printed
from reviewfit.report.prose.reading import choice_lines, count_line, note_lines, printable
from reviewfit.workflow.stages.preview import lenient_labels

_SHOWN_ROWS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="+", metavar="FILE", help="a file, folder, glob, archive[::glob] or URL")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the accounting as JSON")
    output.add_argument("--rows", action="store_true", help="print each kept review as JSON")
    add("--ids", action="store_true", help="with --rows: add each row's number, its id in splits/")
    add_dataset_options(parser)


def main(arguments: argparse.Namespace) -> None:
    if arguments.ids and not arguments.rows:
        raise UserError("`--ids` goes with `--rows`.")
    keys = dataset_keys(arguments)
    if not arguments.time:
        keys.pop("split", None)
    dataset = validated(Dataset, keys, "", "the options")
    with tempfile.TemporaryDirectory() as folder:
        source = _downloaded(Source.of(dataset), Path(folder))
        reading = Reading(source)
        batches = list(_texts_only_in_first(reading))
        labels = lenient_labels(reading, batches, LabelSpec.of(dataset))
        account = labels.account
        error = malformed_error(account, dataset.max_malformed)
        if arguments.rows:
            # The scale is known only after the last row, so the file is read a second time.
            _print_rows(Reading(source), labels, arguments.ids)
            for note in _notes(account, error):
                print(note, file=sys.stderr)
        elif arguments.json:
            print(json.dumps({**account.to_dict(), "stop": error}, indent=2))
        else:
            print("\n".join(_report(labels, reading.report.files[0].plan, batches)))
            for note in _notes(account, error):
                print(f"\n{note}")


def _texts_only_in_first(reading: Reading) -> Iterator[pa.RecordBatch]:
    """Yield all batches. Only the first keeps its texts, so that a large file fits in memory."""
    progress, count = printed("reading"), 0
    for number, batch in enumerate(reading):
        yield batch.select(WITHOUT_TEXT.names) if number else batch
        count += len(batch)
        progress(f"{count:,} rows")


def _downloaded(source: Source, folder: Path) -> Source:
    paths = [_local(location, folder / str(n)) for n, location in enumerate(source.path)]
    join = source.join and Join(path=_local(source.join.path, folder / "join"), key=source.join.key)
    return replace(source, path=paths, join=join)


def _local(location: str, target: Path) -> str:
    if not is_url(location):
        return location
    from reviewfit.io.download import download

    url, pattern = split_members(location)
    download(url, target, None, printed("download"))
    return str(target) if pattern is None else f"{target}::{pattern}"


def _print_rows(batches: Reading, labels: Labels, with_ids: bool) -> None:
    start, classes = 0, labels.account.classes
    for batch in batches:
        here = slice(start, start + len(batch))
        texts = batch["text"].filter(labels.kept[here]).to_pylist()
        rows = start + np.flatnonzero(labels.kept[here])
        for row, label, text in zip(rows.tolist(), labels.y[rows].tolist(), texts, strict=True):
            rating = int(label) if label.is_integer() else label
            shown = classes[int(label)] if classes else rating
            review = {"label": None if labels.kind == "unrated" else shown, "text": text}
            print(json.dumps({"id": row + 1, **review} if with_ids else review))
        start += len(batch)


def _report(labels: Labels, plan: ReadPlan, batches: list[pa.RecordBatch]) -> Iterator[str]:
    account, files = labels.account, labels.account.files
    yield f"files     {', '.join(files[:3])}{f' and {len(files) - 3} more' if files[3:] else ''}"
    yield f"format    {account.format}"
    if layout := _layout(plan):
        yield f"layout    {layout}"
    if account.encoding:
        yield f"encoding  {account.encoding}"
    yield f"columns   {printable(', '.join(account.columns), 400)}"
    yield from choice_lines(account)
    yield f"\n{count_line(account)}"
    for reason, count in account.dropped.items():
        yield f"  {reason:<17}{count:>9,}  {_first_seen(account, reason)}"
    yield from _histogram(account)
    if batches and labels.kept[: len(first := batches[0])].any():
        yield "\nfirst reviews"
        for row in np.flatnonzero(labels.kept[: len(first)])[:_SHOWN_ROWS]:
            label = "" if labels.kind == "unrated" else f"{labels.y[row]:g}"
            label = printable(account.classes[int(label)], 20) if account.classes else label
            yield f"  {label:>4}  {printable(first['text'][int(row)].as_py(), 88)}"


def _notes(account: Account, error: str | None) -> Iterator[str]:
    return map(note_lines, [*account.notes, *([f"A run would stop: {error}"] if error else [])])


def _layout(plan: ReadPlan) -> str:
    """Describe where the records are in the first file, if its format allows several layouts."""
    layout = plan.layout
    facts = {
        f"delimiter {layout.delimiter!r}": layout.delimiter and plan.columns[1:],
        f"quotes: {layout.quoting}": layout.delimiter,
        "no header": not layout.named,
        f"records in `{'.'.join(filter(None, layout.home))}`": any(layout.home),
        "by columns": layout.by_columns,
    }
    return printable("; ".join(fact for fact, is_true in facts.items() if is_true), 200)


def _first_seen(account: Account, reason: str) -> str:
    positions = account.first_seen(reason)
    more = ", ..." if account.dropped[reason] > len(positions) else ""
    values = ", ".join(f"`{printable(v, 40)}`" for v in account.examples.get(reason, ()))
    return ", ".join(positions) + more + (f" ({values})" if values else "")


def _histogram(account: Account) -> Iterator[str]:
    counts = account.labels
    if len(counts) > 20 and not account.classes:
        counts = label_bars(np.array(list(counts), np.float64), np.array(list(counts.values())))
    if counts:
        yield "\nlabels kept"
    width = min(max([6, *map(len, counts)]), 30)
    for label, count in counts.items():
        bar = "#" * round(40 * count / max(counts.values()))
        yield f"  {printable(label, width):>{width}}{count:>11,}  {bar}"
