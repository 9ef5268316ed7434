"""The table of formats, and the detection of a file's format from its content."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import pyarrow as pa

from reviewfit.config.specs import Source
from reviewfit.errors import UserError
from reviewfit.io.formats import (
    columnar,
    delimited,
    json_document,
    json_lines,
    line_formats,
    review_files,
    workbook,
    xml_records,
)
from reviewfit.io.input_file import InputFile
from reviewfit.io.inputs import is_tar
from reviewfit.io.records import Records
from reviewfit.io.rows import Preview, ReadPlan


class Reader(Protocol):
    """A module of this package, or a `LineReader`."""

    def recognises(self, file: InputFile, source: Source) -> bool: ...
    def preview(self, file: InputFile, source: Source) -> Preview: ...
    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]: ...


@dataclass(frozen=True)
class Format:
    """A file format. Its methods call the reader, and add the columns from the file's path."""

    name: str
    reader: Reader
    unit: str = "line"  # what the position of a record counts
    splittable: bool = False  # blocks are parsed independently, so a shard can start at any record
    binary: bool = False
    stars: bool = False  # its numeric labels are always stars, never a polarity
    keyed: bool = False  # each record names its fields, so a preview may miss some

    def preview(self, file: InputFile, source: Source) -> Preview:
        table = self.reader.preview(file, source)
        if not table.columns:
            raise UserError(f"No record could be read at the start of {file.name}. Check `format`.")
        size = max(1, *map(len, table.columns.values()))
        added = {n: v for n, v in file.path_info.columns.items() if n not in table.columns}
        columns = {**table.columns, **{name: [value] * size for name, value in added.items()}}
        return replace(table, columns=columns, layout=replace(table.layout, constants=added))

    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]:
        scalars = {n: pa.scalar(v, pa.large_string()) for n, v in plan.layout.constants.items()}
        for records in self.reader.batches(file, plan):
            added = {name: pa.repeat(value, len(records.line)) for name, value in scalars.items()}
            yield replace(records, columns={**records.columns, **added})


# The first format that recognises a file reads it. CSV accepts any text, and detects TSV and lines.
_TABLE = (
    Format("aclimdb", review_files, unit="review", stars=True),
    *(Format(name, columnar, unit="row", binary=True) for name in ("parquet", "arrow")),
    Format("xlsx", workbook, unit="row", binary=True),
    Format("multidomain", line_formats.MULTIDOMAIN, splittable=True, stars=True, keyed=True),
    Format("xml", xml_records, keyed=True),
    Format("jsonl", json_lines, splittable=True, keyed=True),
    Format("python", line_formats.PYTHON, splittable=True, keyed=True),
    Format("json", json_document, unit="record", keyed=True),
    Format("fasttext", line_formats.FASTTEXT, splittable=True),
    Format("counts", line_formats.COUNTS, splittable=True, stars=True),
    Format("snap", line_formats.SNAP, splittable=True, stars=True, keyed=True),
    *(Format(name, delimited) for name in ("csv", "tsv", "lines")),
)
FORMATS = {format.name: format for format in _TABLE}


def detect_format(file: InputFile, source: Source) -> Format:
    if is_tar(file.raw):
        raise UserError(f"{file.name} is an archive inside an archive. Unpack the outer one first.")
    if source.format == "aclimdb" and not file.path_info.one_review:
        raise UserError(f"`format: aclimdb` needs names like `pos/12_8.txt`, not {file.name}.")
    named = None if file.path_info.one_review else source.format
    recognised = (format for format in _TABLE if format.reader.recognises(file, source))
    format = FORMATS[named] if named else next(recognised)
    start = b"" if format.binary else file.head[:4096]
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    if start.startswith(b"%PDF-") or controls > max(4, len(start) / 20):
        raise UserError(
            f"{file.name} is not text, nor a workbook, a Parquet or Arrow file, or a zip or tar "
            "archive. If it is text, set `encoding`, as in `--encoding utf-16-le`."
        )
    return format
