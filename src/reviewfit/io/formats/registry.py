"""The table of formats, and detecting a file's format from its content."""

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
    multidomain,
    review_files,
    workbook,
    xml_records,
)
from reviewfit.io.input_file import InputFile
from reviewfit.io.plan import Preview, ReadPlan
from reviewfit.io.records import Records
from reviewfit.io.streams import is_tar


class Reader(Protocol):
    """A module of this package, or a `LineReader`."""

    def recognises(self, file: InputFile, given: Source) -> bool: ...
    def preview(self, file: InputFile, given: Source) -> Preview: ...
    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]: ...


@dataclass(frozen=True)
class Format:
    """A reader, to whose columns it adds those that a file's path gives."""

    name: str
    reader: Reader
    unit: str = "line"  # what a record's number counts
    cuttable: bool = False  # it reads `blocks` with no state, so a shard can start anywhere
    binary: bool = False
    stars: bool = False  # its numeric labels are never a polarity
    keyed: bool = False  # each record names its own fields, so a preview may miss some

    def preview(self, file: InputFile, given: Source) -> Preview:
        found = self.reader.preview(file, given)
        if not found.columns:
            raise UserError(f"No record could be read at the start of {file.name}. Check `format`.")
        size = max(1, *map(len, found.columns.values()))
        added = {n: v for n, v in file.naming.columns.items() if n not in found.columns}
        columns = {**found.columns, **{name: [value] * size for name, value in added.items()}}
        return replace(found, columns=columns, layout=replace(found.layout, constants=added))

    def batches(self, file: InputFile, plan: ReadPlan) -> Iterator[Records]:
        scalars = {n: pa.scalar(v, pa.large_string()) for n, v in plan.layout.constants.items()}
        for records in self.reader.batches(file, plan):
            added = {name: pa.repeat(value, len(records.line)) for name, value in scalars.items()}
            yield replace(records, columns={**records.columns, **added})


# The first that recognises a file reads it. CSV takes any text, and tells TSV and lines apart.
_TABLE = (
    Format("aclimdb", review_files, unit="review", stars=True),
    *(Format(name, columnar, unit="row", binary=True) for name in ("parquet", "arrow")),
    Format("xlsx", workbook, unit="row", binary=True),
    Format("multidomain", multidomain.READER, cuttable=True, stars=True, keyed=True),
    Format("xml", xml_records, keyed=True),
    Format("jsonl", json_lines, cuttable=True, keyed=True),
    Format("python", line_formats.PYTHON, cuttable=True, keyed=True),
    Format("json", json_document, unit="record", keyed=True),
    Format("fasttext", line_formats.FASTTEXT, cuttable=True),
    Format("counts", line_formats.COUNTS, cuttable=True, stars=True),
    Format("snap", line_formats.SNAP, cuttable=True, stars=True, keyed=True),
    *(Format(name, delimited) for name in ("csv", "tsv", "lines")),
)
FORMATS = {format.name: format for format in _TABLE}


def format_of(file: InputFile, given: Source) -> Format:
    if is_tar(file.raw):
        raise UserError(f"{file.name} is an archive inside an archive. Unpack the outer one first.")
    if given.format == "aclimdb" and not file.naming.one_review:
        raise UserError(f"`format: aclimdb` needs names like `pos/12_8.txt`, not {file.name}.")
    named = None if file.naming.one_review else given.format
    found = FORMATS[named] if named else next(f for f in _TABLE if f.reader.recognises(file, given))
    start = b"" if found.binary else file.head[:4096]
    controls = len(re.findall(rb"[\x00-\x08\x0e-\x19]", start))
    if start.startswith(b"%PDF-") or controls > max(4, len(start) / 20):
        raise UserError(
            f"{file.name} is not text, nor a workbook, a Parquet or Arrow file, or a zip or tar "
            "archive. If it is text, set `encoding`, as in `--encoding utf-16`."
        )
    return found
