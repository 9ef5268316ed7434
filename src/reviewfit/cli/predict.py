"""`reviewfit predict`: a score for every row of a file."""

import argparse
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from reviewfit.analysis.scored_rows import ScoredRows, most_negative_sentences
from reviewfit.cli.dataset_options import add_model_arguments
from reviewfit.config.choices import FORMATS
from reviewfit.config.specs import Source
from reviewfit.config.theme_lists import AUTO
from reviewfit.errors import UserError
from reviewfit.files import atomic
from reviewfit.io.columns import require
from reviewfit.io.detection import all_fields
from reviewfit.io.reading import Reading
from reviewfit.io.rows import Preview
from reviewfit.model.loading import load
from reviewfit.paths import SAMPLE, is_url, locate
from reviewfit.progress import printed
from reviewfit.report.tables.exports import BINARY_WRITERS, write_csv


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_arguments(parser)
    add("file", metavar="FILE", help="reviews, in any format; they need no label")
    add("-o", "--output", metavar="OUT", help="a .csv, .xlsx or .parquet file; default: print CSV")
    add("--id", action="append", default=[], metavar="COLUMN", help="a column to copy; repeatable")
    add("--keep", action="store_true", help="copy every column")
    about = "add `flag`, set to catch this share of negative reviews, such as 0.8"
    add("--catch", type=_share, metavar="SHARE", help=about)
    add("--reasons", action="store_true", help="add `reason`, each review's most negative sentence")
    add("--themes", metavar="YAML", help="add `themes`: those of this file that it complains of")
    add("--raw", action="store_true", help="in CSV, no apostrophe before text such as =x or -x")
    add("--text", action="append", metavar="COLUMN", help="default: as in training, or detected")
    add("--format", choices=FORMATS, metavar="FORMAT", help=", ".join(FORMATS))
    add("--encoding", help="if not the detected one")


def _share(written: str) -> float:
    try:
        return float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{written}` is no share, such as 0.8 or 80%") from None


def main(arguments: argparse.Namespace) -> None:
    model = load(arguments.model, arguments.encoder)
    for option in ("reasons", "themes"):  # these score single sentences
        if getattr(arguments, option):
            model.require_ordered(f"`--{option}`")
            model.require_text_only(f"`--{option}`")
    if is_url(arguments.file):
        raise UserError("`predict` reads local files. Download the file first.")
    inputs = [Path(arguments.model), *(locate(arguments.file) if arguments.file != SAMPLE else [])]
    if arguments.themes == AUTO:
        raise UserError("`predict` drafts no themes. Name a study's draft: themes/DATASET.yaml.")
    if arguments.themes:
        inputs.append(Path(arguments.themes).expanduser())
    target = Path(arguments.output) if arguments.output not in (None, "-") else None
    if target and target.exists() and any(map(target.samefile, inputs)):
        raise UserError(f"{target} is an input, and would be lost. Choose another `--output`.")
    options = {key: getattr(arguments, key) for key in ("text", "format", "encoding")}
    ids = list(dict.fromkeys(arguments.id))
    options |= {"mask": model.mask, "trained_on": model.text_columns}
    options["covariates"] = model.covariate_columns
    source = Source([arguments.file], ids=ids, labelled=False, **options)
    themes = None
    if arguments.themes:
        from reviewfit.themes.prediction import ThemeColumn  # imported here, as it loads scipy

        folder = Path(arguments.model).expanduser().resolve().parent.parent / "themes"
        without_ids = replace(source, ids=())
        themes = ThemeColumn.of(inputs[-1], model, folder, without_ids, arguments.encoder)
    if arguments.keep:
        columns: dict[str, list[str]] = {name: [] for name in all_fields(source)}
        for name in ids:
            require(name, "id", Preview(columns), arguments.file)
        source = replace(source, ids=(), kept=list(columns))
    reading = Reading(source)
    reasons = partial(most_negative_sentences, model) if arguments.reasons else None
    added = {name: make for name, make in {"reason": reasons, "themes": themes}.items() if make}
    is_slow = bool(model.encoders or (themes and themes.encoder))
    rows = ScoredRows(model, reading, arguments.catch, added, is_slow, printed("predict"))
    escaped = _write(rows, target, arguments.raw)
    remarks = [*rows.remarks(), *([themes.remark] if themes else [])]
    if escaped:
        remarks.append(
            f"An apostrophe was added to the cells that look like formulas ({escaped:,}). To keep "
            "them unchanged, use `--raw`, or write .xlsx or .parquet."
        )
    if target and target.suffix.lower() not in ("", ".csv", ".txt", *BINARY_WRITERS):
        remarks.append(f"{target} holds plain CSV. The other formats are .xlsx and .parquet.")
    print(*remarks, sep="\n", file=sys.stderr)


def _write(rows: ScoredRows, target: Path | None, raw: bool) -> int:
    """Write in the format of the target's suffix, and return how many cells got an apostrophe."""
    if target is None:
        return write_csv(rows.schema, rows, sys.stdout, raw)
    special = target.exists() and not target.is_file()  # a pipe or a device must not be replaced
    with nullcontext(target) if special else atomic(target) as path:
        if write := BINARY_WRITERS.get(target.suffix.lower()):
            with path.open("wb") as binary:
                write(rows.schema, rows, binary)
            return 0
        with path.open("w", encoding="utf-8", newline="") as file:
            return write_csv(rows.schema, rows, file, raw)
