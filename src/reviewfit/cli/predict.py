"""`reviewfit predict`: a score for every row of a file."""

import argparse
import csv
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import numpy as np

from reviewfit.corpus.names import FORMATS
from reviewfit.corpus.reading import Reading
from reviewfit.corpus.rows import Fault
from reviewfit.corpus.source import Source
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.model.file import load_model
from reviewfit.model.linear import Model, known_uses
from reviewfit.places import SAMPLE, is_url, locate
from reviewfit.progress import Progress
from reviewfit.report.formats import csv_cell

_UNFAMILIAR = 0.6  # warn if the model finds its terms under this share as often as in its study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from a study's models/ folder")
    add("file", metavar="FILE", help="reviews, in any format; they need no label")
    add("-o", "--output", metavar="OUT", help="a CSV file to write; default: standard output")
    add("--id", metavar="COLUMN", help="a column to copy to the output")
    add("--text", action="append", metavar="COLUMN", help="if not the detected one")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", help="if not the detected one")


def main(arguments: argparse.Namespace) -> None:
    model = load_model(arguments.model)
    if is_url(arguments.file):
        raise UserError("`predict` reads local files. Download the file first.")
    inputs = [Path(arguments.model), *(locate(arguments.file) if arguments.file != SAMPLE else [])]
    target = Path(arguments.output) if arguments.output not in (None, "-") else None
    if target and target.exists() and any(map(target.samefile, inputs)):
        raise UserError(
            f"{target} is an input, and would be lost. Write the scores to another file."
        )
    options = {key: getattr(arguments, key) for key in ("id", "text", "format", "encoding")}
    reading = Reading(Source([arguments.file], labelled=False, **options))
    with _opened(target) as output:
        remarks = _write_scores(model, reading, output)
    for remark in remarks:
        print(remark, file=sys.stderr)


@contextmanager
def _opened(target: Path | None) -> Iterator[TextIO]:
    if target is None:
        yield sys.stdout
    elif target.exists() and not target.is_file():  # a pipe or a device is not to be replaced
        with target.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        with atomic(target) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            yield file


def _write_scores(model: Model, reading: Reading, output: TextIO) -> list[str]:
    """Write the CSV, and return what the user should know about it."""
    plain = (
        "probability"
        if model.loss == "logistic"
        else "stars"
        if model.label_kind == "stars"
        else "clipped"
    )
    names, key = ["row", "score", plain, "note"], reading.source.id
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([csv_cell(f"input_{key}" if key in names else key)] * bool(key) + names)
    progress, tally = Progress("predict"), Counter[str]()
    rows, uses, tokens = 0, 0.0, 0
    for batch in reading:
        counts = model.count(batch["text"], batch["counted"].to_numpy(zero_copy_only=False))
        scores, faults = model.score(*counts), batch["fault"].to_numpy()
        known = known_uses(*counts, model.weights.size, model.binned)
        notes = np.where(known > 0, "", "no_known_terms").astype(object)
        for fault in np.unique(faults[faults != Fault.NONE]):
            notes[faults == fault] = Fault(fault).reason
        numbers = range(rows + 1, rows + len(batch) + 1)
        columns = [numbers, scores.tolist(), model.prediction(scores).tolist(), notes]
        ids = [map(csv_cell, batch["id"].to_pylist())] if key else []
        writer.writerows(zip(*ids, *columns, strict=True))
        tally.update(notes[notes != ""])
        rows, uses, tokens = rows + len(batch), uses + known.sum(), tokens + counts[1].sum()
        progress(f"{rows:,} rows")
    text = ", ".join(reading.facts["text"] or [])
    remarks = [
        f"Scored {rows:,} rows{f', with the text in column `{text}`' * bool(text)}.",
        *reading.facts["notes"],
    ]
    remarks += [f"Rows noted as {note}: {count:,}." for note, count in tally.items()]
    if tokens and uses / tokens < _UNFAMILIAR * model.coverage:
        remarks.append(
            "Warning: much of this text is unknown to the model. In 100 words it finds "
            f"{100 * uses / tokens:.0f} of its terms, against {100 * model.coverage:.0f} in its "
            "own study. Is the language, the subject or the column another one?"
        )
    return remarks
